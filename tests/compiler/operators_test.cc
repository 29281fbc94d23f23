// Small models against the stored results of TensorFlow Lite's reference kernels.
#include <random>

#include "emul/sim/kernels.h"
#include "tests/compiler/stored_cases.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

void CheckOutputs(const StoredCase& each, ByteView tvn, sim::Simulator& simulator) {
  const LoadedModel loaded(tvn);
  for (size_t i = 0; i < each.inputs.size(); ++i) loaded.SetInput(i, each.inputs[i].bytes);
  for (uint32_t run = 0; run < each.runs; ++run) loaded.Run(simulator);
  for (size_t i = 0; i < each.outputs.size(); ++i) {
    CHECK(DifferenceFrom(each, i, loaded.Output(i)) == kSame);
  }
}

void CheckOnEveryInstructionSet(const std::vector<StoredCase>& cases) {
  for (const StoredCase& each : cases) {
    CAPTURE(each.name);
    const Bytes tvn = CompileCase(each).tvn;
    for (const sim::Kernels& kernels : sim::AvailableKernels()) {
      CAPTURE(kernels.name);
      sim::Simulator simulator(1, kernels);
      CheckOutputs(each, tvn, simulator);
    }
  }
}

TEST_CASE("Each operator gives the reference's bytes on every instruction set") {
  CheckOnEveryInstructionSet(OperatorCases());
}

TEST_CASE("Networks from the converter give the reference's bytes on every instruction set") {
  CheckOnEveryInstructionSet(NetworkCases());
}

TEST_CASE("With its layers kept, a model gives the reference's shapes, and the same bytes") {
  sim::Simulator simulator(2);
  for (const auto* cases : {&OperatorCases(), &NetworkCases()}) {
    for (const StoredCase& each : *cases) {
      CAPTURE(each.name);
      const model::Compiled compiled = CompileCase(each, {.keep_layers = true});
      // Of the odd outputs, the last is no operator's.
      const size_t count = each.outputs.size() - (each.name.starts_with("odd outputs") ? 1 : 0);
      for (const StoredValues& output : std::span(each.outputs).first(count)) {
        CAPTURE(output.shape);
        CHECK(std::ranges::count(compiled.layers, output.shape, &model::LayerOutput::shape) > 0);
      }
      CheckOutputs(each, compiled.tvn, simulator);
    }
  }
}

// Damage can make a tensor huge, and then running it would only take time.
bool IsSmall(const npubin_meta& meta) {
  return std::ranges::max(std::span(meta.segment_size, meta.segment_num)) < 1 << 16;
}

TEST_CASE("A damaged model is refused, or becomes a program that stays in its segments") {
  std::mt19937 random(1);
  sim::Simulator simulator(1);
  constexpr std::array<uint8_t, 8> kBytes{0, 1, 2, 3, 9, 0x7F, 0x80, 0xFF};
  int refused = 0;
  int ran = 0;
  for (const StoredCase& each : OperatorCases()) {
    for (int round = 0; round < 12; ++round) {
      CAPTURE(each.name, round);
      Bytes damaged = each.tflite;
      const size_t word = random() % damaged.size() / 4 * 4;
      if (round == 0) damaged.resize(word + 1);
      damaged[word] = std::byte{kBytes[random() % kBytes.size()]};
      if (round % 5 == 1) {
        std::fill_n(&damaged[word], std::min<size_t>(4, damaged.size() - word), damaged[word]);
      }
      const auto compiled = model::Compile(
          damaged, {.qasymm8_edges = round % 4 == 2, .triv2_layout = round % 4 == 3});
      if (!compiled) {
        ++refused;
      } else if (IsSmall(Must(model::ParseHeader(compiled->tvn)))) {
        // The inputs are rubbish, and a run fails if it takes an index from them.
        const LoadedModel loaded(compiled->tvn);
        const auto done = simulator.Run(loaded.program, loaded.segments, 0, false);
        if (!done) CHECK_THAT(done.error().reason, Mentions("index"));
        ran += done.has_value();
      }
    }
  }
  CHECK(refused > 1000);
  CHECK(ran > 1000);
}

}  // namespace
}  // namespace trinity::test
