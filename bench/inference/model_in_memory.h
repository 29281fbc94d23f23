// A compiled model in segments of its own, for benchmarks that need no device around the simulator.
#pragma once

#include <algorithm>
#include <vector>

#include "model/program.h"
#include "model/tvn.h"

namespace trinity::bench {

struct ModelInMemory {
  model::Program program;
  std::vector<Bytes> memory;
  std::vector<MutableByteView> segments;
};

inline Result<ModelInMemory> LoadIntoMemory(ByteView file) {
  constexpr size_t kPage = 4096;  // the device's segments start at pages too
  const model::Tvn tvn = TRY(model::ParseTvn(file));
  ModelInMemory loaded{TRY(model::DecodeProgram(tvn.program))};
  for (size_t i = 0; i < tvn.meta.segment_num; ++i) {
    Bytes& bytes = loaded.memory.emplace_back(tvn.meta.segment_size[i] + kPage);
    const size_t skip = -reinterpret_cast<uintptr_t>(bytes.data()) % kPage;
    loaded.segments.push_back(std::span(bytes).subspan(skip));
  }
  std::ranges::copy(tvn.weights, loaded.segments[tvn.meta.weight_seg_idx].begin());
  return loaded;
}

}  // namespace trinity::bench
