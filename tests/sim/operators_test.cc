// Small models of one operator each, made by fixtures/make_operators.py.
#include <cstdlib>
#include <random>

#include "emul/sim/kernels.h"
#include "model/compiler/compiler.h"
#include "tests/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using model::Compile;

struct Case {
  std::string name;
  Bytes tflite;
  std::vector<Bytes> inputs;
  std::vector<std::vector<uint32_t>> shapes;
  std::vector<Bytes> outputs;
};

Bytes TakeField(ByteView& file) {
  const ByteView field = file.subspan(sizeof(uint32_t), Load<uint32_t>(file));
  file = file.subspan(sizeof(uint32_t) + field.size());
  return {field.begin(), field.end()};
}

Case TakeCase(ByteView& file) {
  Case next{std::string(AsText(TakeField(file))), TakeField(file)};
  CAPTURE(next.name);
  const npubin_meta meta = Must(model::ParseHeader(Must(Compile(next.tflite, {})).tvn));
  for (uint32_t i = 0; i < meta.input_seg_num; ++i) next.inputs.push_back(TakeField(file));
  for (uint32_t i = 0; i < meta.output_seg_num; ++i) {
    const Bytes dims = TakeField(file);
    std::vector<uint32_t>& shape = next.shapes.emplace_back();
    for (size_t at = 0; at < dims.size(); at += 4) {
      shape.push_back(Load<uint32_t>(ByteView(dims).subspan(at)));
    }
    next.outputs.push_back(TakeField(file));
  }
  return next;
}

// TRIV2_OPERATOR_CASES may name a larger set.
const std::vector<Case>& Cases() {
  static const std::vector<Case> cases = [] {
    const char* path = std::getenv("TRIV2_OPERATOR_CASES");
    const Bytes file =
        FileBytes(path != nullptr ? path : SourcePath("tests/sim/fixtures/operators.bin"));
    std::vector<Case> all;
    for (ByteView rest = file; !rest.empty();) all.push_back(TakeCase(rest));
    REQUIRE(all.size() > 200);
    return all;
  }();
  return cases;
}

TEST_CASE("Each operator gives the reference's bytes on every instruction set") {
  for (const Case& each : Cases()) {
    const Bytes tvn = Must(Compile(each.tflite, {})).tvn;
    for (const sim::Kernels& kernels : sim::AvailableKernels()) {
      CAPTURE(each.name, kernels.name);
      const LoadedModel loaded(tvn);
      for (size_t i = 0; i < each.inputs.size(); ++i) loaded.SetInput(i, each.inputs[i]);
      sim::Simulator simulator(1, kernels);
      loaded.Run(simulator);
      for (size_t i = 0; i < each.outputs.size(); ++i) {
        CHECK(Difference(loaded.Output(i), each.outputs[i]) == kSame);
      }
    }
  }
}

TEST_CASE("Each operator gives the reference's shapes") {
  for (const Case& each : Cases()) {
    CAPTURE(each.name);
    const auto layers = Must(Compile(each.tflite, {.keep_layers = true})).layers;
    const size_t first = layers.size() - each.shapes.size();
    for (size_t i = 0; i < each.shapes.size(); ++i) {
      CHECK(layers[first + i].shape == each.shapes[i]);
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
  for (const Case& each : Cases()) {
    for (int round = 0; round < 30; ++round) {
      CAPTURE(each.name, round);
      Bytes damaged = each.tflite;
      const size_t word = random() % damaged.size() / 4 * 4;
      if (round == 0) damaged.resize(word + 1);
      damaged[word] = std::byte{kBytes[random() % kBytes.size()]};
      if (round % 5 == 1) {
        std::fill_n(&damaged[word], std::min<size_t>(4, damaged.size() - word), damaged[word]);
      }
      const auto compiled =
          Compile(damaged, {.qasymm8_edges = round % 4 == 2, .triv2_layout = round % 4 == 3});
      if (!compiled) {
        ++refused;
      } else if (IsSmall(Must(model::ParseHeader(compiled->tvn)))) {
        LoadedModel(compiled->tvn).Run(simulator);
        ++ran;
      }
    }
  }
  CHECK(refused > 1000);
  CHECK(ran > 1000);
}

}  // namespace
}  // namespace trinity::test
