#pragma once

#include <vector>

#include "emul/sim/simulator.h"
#include "model/tvn.h"
#include "tests/emul/sim/guarded_memory.h"

namespace trinity::test {

// A .tvn file in segments of its own, as a client would set it up. All but the weights and the
// state start as rubbish, which a program may not depend on.
struct LoadedModel {
  explicit LoadedModel(ByteView file);

  MutableByteView Input(size_t index) const { return BytesOfTensor(inputs.at(index)); }
  Bytes Output(size_t index) const;
  void SetInput(size_t index, ByteView bytes) const;

  // Runs the whole program, which must succeed.
  void Run(sim::Simulator& simulator) const;
  void Run() const;

  MutableByteView BytesOfTensor(const model::TensorInfo& tensor) const {
    return segments[tensor.segment].subspan(tensor.offset, model::StoredSize(tensor));
  }

  model::Program program;
  std::vector<model::TensorInfo> inputs;
  std::vector<model::TensorInfo> outputs;
  std::vector<GuardedMemory> memory;
  std::vector<MutableByteView> segments;
};

// Says where the two first differ, or else is kSame.
inline const std::string kSame = "the same";
std::string Difference(ByteView actual, ByteView expected);

}  // namespace trinity::test
