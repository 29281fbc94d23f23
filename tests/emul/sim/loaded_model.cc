#include "tests/emul/sim/loaded_model.h"

#include "tests/support/catch.h"

namespace trinity::test {

LoadedModel::LoadedModel(ByteView file) {
  const model::Tvn tvn = Must(model::ParseTvn(file));
  program = Must(model::DecodeProgram(tvn.program));
  inputs = model::TensorsOf(tvn.meta, model::Side::kInput);
  outputs = model::TensorsOf(tvn.meta, model::Side::kOutput);
  for (uint32_t i = 0; i < tvn.meta.segment_num; ++i) {
    segments.push_back(memory.emplace_back(tvn.meta.segment_size[i]).bytes());
    std::memset(segments[i].data(), 0xA5, segments[i].size());
  }
  if (const auto state = model::StateSegment(tvn.meta)) {
    std::ranges::fill(segments[*state], std::byte{0});
  }
  std::ranges::copy(tvn.weights, segments[tvn.meta.weight_seg_idx].begin());
}

Bytes LoadedModel::Output(size_t index) const {
  const ByteView bytes = BytesOfTensor(outputs.at(index));
  return {bytes.begin(), bytes.end()};
}

void LoadedModel::SetInput(size_t index, ByteView bytes) const {
  REQUIRE(bytes.size() == Input(index).size());
  std::memcpy(Input(index).data(), bytes.data(), bytes.size());
}

void LoadedModel::Run(sim::Simulator& simulator) const {
  REQUIRE(Must(simulator.Run(program, segments, 0, false)) == program.size());
}

void LoadedModel::Run() const {
  sim::Simulator simulator(2);
  Run(simulator);
}

std::string Difference(ByteView actual, ByteView expected) {
  if (actual.size() != expected.size()) {
    return fmt::format("{} bytes, not {}", actual.size(), expected.size());
  }
  if (AsText(actual) == AsText(expected)) return kSame;
  const auto [a, e] = std::ranges::mismatch(actual, expected);
  return fmt::format("byte {} of {} is {}, not {}", a - actual.begin(), actual.size(),
                     static_cast<int>(*a), static_cast<int>(*e));
}

}  // namespace trinity::test
