// What the operators of a Circle file mean, on files that are made here.
#include <bit>
#include <cmath>
#include <utility>

#include "compiler/support.h"
#include "tests/compiler/circle_cases.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

void CheckWithinAStep(const FileTensor& output, ByteView actual, const Reals& expected) {
  const Reals wanted = Dequantized(output, Quantized(output, expected));
  const Reals got = Dequantized(output, actual);
  REQUIRE(got.size() == wanted.size());
  float worst = 0;
  for (size_t i = 0; i < got.size(); ++i) worst = std::max(worst, std::abs(got[i] - wanted[i]));
  CHECK(std::round(worst / output.scales[0]) <= 1);
}

// The file's one output, for these bytes of its one input.
Bytes ResultOf(const TfliteBuilder& file, ByteView input) {
  const LoadedModel loaded(Must(model::Compile(file.Encode(), {})).tvn);
  loaded.SetInput(0, input);
  loaded.Run();
  return loaded.Output(0);
}

TEST_CASE("Each Circle operator is within a step of its float form, whatever the scales") {
  const auto type = GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16);
  for (size_t number = 0; const CircleCase& each : CircleCases()) {
    CAPTURE(each.name, number++, type);
    const TfliteBuilder file = each.File(type);
    const LoadedModel quantized(Must(model::Compile(file.Encode(), {})).tvn);
    const LoadedModel floats(
        Must(model::Compile(each.File(TfliteBuilder::kFloat32).Encode(), {})).tvn);
    for (size_t i = 0; i < file.inputs.size(); ++i) {
      const FileTensor& input = file.tensors[file.inputs[i]];
      const CircleCase::Operand& range = each.operands[file.inputs[i]];
      const Bytes contents = RandomContents(input, range.low, range.high);
      const Reals reals = Dequantized(input, contents);
      quantized.SetInput(i, contents);
      floats.SetInput(i, std::as_bytes(std::span(reals)));
    }
    quantized.Run();
    floats.Run();
    for (size_t i = 0; i < file.outputs.size(); ++i) {
      const FileTensor& output = file.tensors[file.outputs[i]];
      const Bytes expected = floats.Output(i);
      if (output.scales.empty()) {
        CHECK(Difference(quantized.Output(i), expected) == kSame);
        continue;
      }
      Reals reals(expected.size() / sizeof(float));
      std::memcpy(reals.data(), expected.data(), expected.size());
      CheckWithinAStep(output, quantized.Output(i), reals);
    }
  }
}

TEST_CASE("A slope whose values are in its scales may be 0 or negative") {
  const auto type = GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16);
  const Reals slopes = GENERATE(Reals{0.25F, 0, -0.5F}, Reals{0}, Reals{-0.3F});
  const FileTensor input = Calibrated({20, 3}, type, -3, 2);
  const FileTensor output = Calibrated({}, type, -1, 2);
  const Bytes contents = RandomContents(input, -3, 2);
  Reals expected = Dequantized(input, contents);
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] *= expected[i] < 0 ? slopes[i % slopes.size()] : 1;
  }
  const TfliteBuilder file = OneOperator(input, {"PRELU"}, {InTheScales(type, slopes)}, output);
  CheckWithinAStep(output, ResultOf(file, contents), expected);
}

TEST_CASE("INSTANCE_NORM of rank 3 has its channels before the length, and an activation") {
  constexpr size_t kLength = 20;
  constexpr float kEpsilon = 0.01F;
  const auto type = GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16);
  const Reals gammas{1.5F, 0, -0.5F};
  const FileTensor input = Calibrated({2, 3, kLength}, type, 0, 9);
  const FileTensor output = Calibrated({}, type, -1, 4);
  const Bytes contents = RandomContents(input, 8, 9);
  Reals expected = Dequantized(input, contents);
  for (size_t line = 0; line < 6; ++line) {
    const std::span numbers = std::span(expected).subspan(line * kLength, kLength);
    double mean = 0;
    double variance = 0;
    for (const float x : numbers) mean += x / double{kLength};
    for (const float x : numbers) variance += (x - mean) * (x - mean) / kLength;
    const double gain = gammas[line % 3] / std::sqrt(variance + kEpsilon);
    for (float& x : numbers) x = static_cast<float>(std::max((x - mean) * gain + 0.25, 0.0));
  }
  const TfliteBuilder file =
      OneOperator(input, {"INSTANCE_NORM", {}, {}, 254, {std::bit_cast<int32_t>(kEpsilon), 1}},
                  {InTheScales(type, gammas), InTheScales(type, {0.25F})}, output);
  CheckWithinAStep(output, ResultOf(file, contents), expected);
}

TEST_CASE("A convolution by channel, or with weights of 16 bits, may have groups") {
  const int32_t groups = GENERATE(1, 2, 6);
  const TfliteBuilder file =
      PointwiseByChannel(GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16), groups);
  const Bytes contents = RandomContents(file.tensors[0], -1, 2);
  const Reals inputs = Dequantized(file.tensors[0], contents);
  const Reals weights = Dequantized(file.tensors[1], file.tensors[1].data);
  const size_t depth = 6 / groups;
  Reals expected(size_t{9} * 36);
  for (size_t i = 0; i < expected.size(); ++i) {
    const size_t first = i / 36 * 6 + i % 36 / (36 / groups) * depth;
    for (size_t k = 0; k < depth; ++k) {
      expected[i] += inputs[first + k] * weights[i % 36 * depth + k];
    }
  }
  CheckWithinAStep(file.tensors[2], ResultOf(file, contents), expected);
}

// A window of 3 at a stride of 2 leaves some phases without a tap, where the zero point stands in.
TEST_CASE("A transposed convolution by channel equals one for each channel alone") {
  const FileTensor input = Calibrated({1, 3, 3, 2}, TfliteBuilder::kUint8, -1, 2);
  const Bytes contents = RandomContents(input, -1, 2);
  const auto result_with = [&](const FileTensor& weights) {
    TfliteBuilder file = OneOperator(input, {"TRANSPOSE_CONV", {}, {}, 49, {0, 2, 2}}, {weights},
                                     Calibrated({}, TfliteBuilder::kUint8, -9, 9));
    const int32_t shape = file.Integers({1, 6, 6, weights.shape[0]});
    file.operators[0].inputs = {shape, 1, 0};
    return ResultOf(file, contents);
  };
  FileTensor all{{3, 3, 3, 2}, TfliteBuilder::kUint8};
  Bytes expected(size_t{36} * 3);
  for (size_t channel = 0; const float low : {-1.0F, -3.0F, -8.0F}) {
    FileTensor own = Calibrated({1, 3, 3, 2}, TfliteBuilder::kUint8, low, 1);
    own.data = RandomContents(own, -1, 1);
    all.data.insert(all.data.end(), own.data.begin(), own.data.end());
    all.scales.push_back(own.scales[0]);
    all.zero_points.push_back(own.zero_points[0]);
    for (size_t place = channel++; const std::byte byte : result_with(own)) {
      expected[std::exchange(place, place + 3)] = byte;
    }
  }
  CHECK(Difference(result_with(all), expected) == kSame);
}

TEST_CASE("Weights of 16 bits give symmetric results, and take four passes of the array") {
  TfliteBuilder file = PointwiseByChannel(TfliteBuilder::kInt16, 1);
  file.tensors[2].scales = {1e-6F};
  const Reals steps = Dequantized(Calibrated({}, TfliteBuilder::kInt16, 0, 32767),
                                  ResultOf(file, RandomContents(file.tensors[0], -1, 2)));
  CHECK(std::ranges::min(steps) == -32767);
  const LoadedModel loaded(Must(model::Compile(file.Encode(), {})).tvn);
  const model::Workload work = model::WorkloadsOf(loaded.program).at(0);
  CHECK(work.name == "CONV_I16");
  CHECK(work.passes == 4);
  CHECK(work.weights.bytes == 3 * (sizeof(model::WidePanelHeader) + size_t{6} * 16 * 2));
}

TEST_CASE("A .tflite file still may not have the weights that only Circle has") {
  TfliteBuilder file =
      PointwiseByChannel(GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16), 1);
  file.is_circle = false;
  CHECK_THAT(MustFail(model::Compile(file.Encode(), {})).reason, Mentions("weights"));
}

TEST_CASE("A bias that ONE has overflowed gets a warning") {
  TfliteBuilder file = PointwiseByChannel(TfliteBuilder::kUint8, 1);
  std::vector<int32_t> bias(36, INT32_MIN + 1);
  file.operators[0].inputs.push_back(file.Integers(bias));
  CHECK(Must(model::Compile(file.Encode(), {})).warnings.empty());
  bias.back() = INT32_MIN;
  file.operators[0].inputs.back() = file.Integers(bias);
  CHECK_THAT(Must(model::Compile(file.Encode(), {})).warnings.at(0).text,
             Mentions("operator 0") && Mentions("-2^31") && Mentions("int16"));
}

TEST_CASE("Circle weights in blocks, in 4 bits or compressed are refused with the remedy") {
  const auto [type, compression, words] = GENERATE(table<int8_t, int8_t, std::string>({
      {-1, 0, "4 bits; quantize the float model to uint8 or int16"},
      {17, 0, "4 bits; quantize the float model to uint8 or int16"},
      {-2, 0, "blocks; quantize the float model to uint8 or int16"},
      {-7, 0, "blocks; quantize the float model to uint8 or int16"},
      {3, 1, "compressed; export the model without compression"},
  }));
  TfliteBuilder file = PointwiseByChannel(TfliteBuilder::kUint8, 1);
  file.tensors[1].type = TfliteBuilder::Type{type};
  file.tensors[1].compression = compression;
  file.tensors[1].data.resize(20);
  CHECK_THAT(MustFail(model::Compile(file.Encode(), {})).reason, Mentions(words));
}

TEST_CASE("A rescale belongs to its operator's layer, and leaves that on the chip") {
  const CircleCase pool{"MAX_POOL_2D", {{{1, 4, 4, 2}}}, 5, {0, 2, 2, 2, 2}};
  const Bytes file = pool.File(GENERATE(TfliteBuilder::kUint8, TfliteBuilder::kInt16)).Encode();
  const model::Graph graph = model::ReadGraph(file).value();
  REQUIRE(graph.nodes.size() == 2);
  CHECK(graph.nodes[1].kind == model::OperatorKind::kQuantize);
  CHECK(graph.nodes[1].layer == 0);
  CHECK(model::SurveyGraph(graph).value().layers.at(0).is_on_chip);
  CHECK(Must(model::Compile(file, {.keep_layers = true})).layers.size() == 1);
}

TEST_CASE("ONE's other operators are refused by name, and a damaged file as a .circle file") {
  Bytes file = CircleCase{"ROPE", {{{4}}}}.File(TfliteBuilder::kInt16).Encode();
  CHECK_THAT(MustFail(model::Compile(file, {})).reason, Mentions("ROPE (operator 0)"));
  file.resize(file.size() / 2);
  CHECK_THAT(MustFail(model::Compile(file, {})).reason, Mentions("the .circle file is damaged"));
}

}  // namespace
}  // namespace trinity::test
