// The float baseline, and the causes that are found in models which have them planted.
#include "toolkit/accuracy/accuracy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "tests/support/catch.h"
#include "tests/support/test_data.h"
#include "toolkit/accuracy/exact_network.h"
#include "toolkit/accuracy/float_network.h"
#include "toolkit/accuracy/statistics.h"

namespace trinity::test {
namespace {

using model::ElementType;
using model::Graph;
using toolkit::Cause;

toolkit::FloatProgram ProgramOf(const Graph& graph) {
  return Must(toolkit::FloatProgram::Create(toolkit::ChosenPart(graph, {}).value()));
}

// tests/toolkit/fixtures/make_floats.py made the expected outputs.
void CheckFloats(const std::string& path, double amplitude, const std::string& expected_name) {
  const Bytes file = FileBytes(path);
  const toolkit::FloatProgram program = ProgramOf(model::ReadGraph(file).value());
  std::vector<double> input(model::Elements(program.graph.tensors[program.graph.inputs[0]].shape));
  for (size_t i = 0; i < input.size(); ++i) input[i] = amplitude * (1 + std::sin(i));
  toolkit::FloatNetwork network(program);
  Must(network.Run({input}));
  const Bytes stored = FileBytes(SourcePath("tests/toolkit/fixtures/" + expected_name));
  ByteView expected = stored;
  for (const std::vector<float>& output : OutputsOf(network, program.graph.outputs)) {
    REQUIRE(expected.size() >= output.size() * sizeof(float));
    size_t wrong = 0;
    for (const float found : output) {
      const auto wanted = Load<float>(expected);
      wrong += std::abs(found - wanted) <= 1e-4 * std::max(std::abs(wanted), 0.1F) ? 0 : 1;
      expected = expected.subspan(sizeof(float));
    }
    CHECK(wrong == 0);
  }
  CHECK(expected.empty());
}

TEST_CASE("The float baseline agrees with TensorFlow Lite's kernels") {
  CheckFloats(SourcePath("tests/toolkit/fixtures/floats.tflite"), 1, "floats.bin");
  if (const auto path = TestDataPath("models/refuse/float_resnet8/model.tflite")) {
    CheckFloats(*path, 20, "float_resnet8.bin");
  }
}

constexpr int64_t kWidth = 16;
constexpr int64_t kPixels = 16;
constexpr size_t kInputs = 24;
constexpr std::array<std::string_view, 4> kNames{"in", "first", "second", "third"};

struct Planted {
  float channel_gain = 1;  // of one channel of the second layer, which the third undoes
  float range_gain = 1;    // of the second layer's range
  float input_gain = 1;    // of the inputs, after the calibration
};

template <class T>
ByteView KeepList(Graph& graph, const std::vector<T>& list) {
  const ByteView bytes = std::as_bytes(std::span(list));
  return graph.Keep({bytes.begin(), bytes.end()});
}

// Three layers of FULLY_CONNECTED in floats. Activation i is tensor 2i, and its weights precede it.
Graph FloatLayers(float channel_gain) {
  std::minstd_rand random(1);
  Graph graph;
  const auto add_activation = [&](size_t i) {
    return graph.AddSourceTensor({.name = kNames[i], .shape = {kPixels, kWidth}});
  };
  graph.inputs = graph.outputs = {add_activation(0)};
  for (size_t layer = 1; layer < kNames.size(); ++layer) {
    std::vector<float> weights(kWidth * kWidth);
    for (size_t i = 0; i < weights.size(); ++i) {
      weights[i] = (static_cast<float>(random() % 2001) - 1000) / 2000;
      if (layer == 2 && i / kWidth == 5) weights[i] *= channel_gain;
      if (layer == 3 && i % kWidth == 5) weights[i] /= channel_gain;
    }
    const int32_t constant = graph.AddSourceTensor({.source = model::Tensor::Source::kConstant,
                                                    .shape = {kWidth, kWidth},
                                                    .data = KeepList(graph, weights)});
    const int32_t input = std::exchange(graph.outputs[0], add_activation(layer));
    graph.AddLayer({.kind = model::OperatorKind::kFullyConnected,
                    .inputs = {input, constant},
                    .outputs = graph.outputs});
  }
  return graph;
}

void QuantizeWeights(Graph& graph, model::Tensor& tensor) {
  std::vector<float> scales;
  std::vector<int8_t> stored;
  for (int64_t row = 0; row < kWidth; ++row) {
    const auto weights =
        Load<std::array<float, kWidth>>(tensor.data.subspan(row * kWidth * sizeof(float)));
    const auto [least, most] = std::ranges::minmax(weights);
    const float scale = scales.emplace_back(std::max(-least, most) / 127);
    for (const float weight : weights) {
      stored.push_back(static_cast<int8_t>(std::round(weight / scale)));
    }
  }
  tensor.data = KeepList(graph, stored);
  tensor.scales = KeepList(graph, scales);
}

Graph Quantized(Graph graph, const std::vector<float>& calibration, float range_gain) {
  const toolkit::FloatProgram program = ProgramOf(graph);
  toolkit::FloatNetwork network(program);
  std::vector<float> peaks(graph.tensors.size());
  for (auto next = calibration.begin(); next != calibration.end(); next += kPixels * kWidth) {
    Must(network.Run({{next, next + (kPixels * kWidth)}}));
    for (int32_t tensor = 0; tensor < std::ssize(peaks); tensor += 2) {
      const auto [least, most] = std::ranges::minmax(OutputsOf(network, std::array{tensor})[0]);
      peaks[tensor] = std::max({peaks[tensor], -least, most});
    }
  }
  peaks[4] *= range_gain;
  for (size_t i = 0; i < peaks.size(); ++i) {
    model::Tensor& tensor = graph.tensors[i];
    tensor.type = ElementType::kInt8;
    tensor.scales = KeepList(graph, std::vector{peaks[i] / 127});
    if (tensor.is_constant()) QuantizeWeights(graph, tensor);
  }
  return graph;
}

toolkit::AccuracyReport Judge(const Planted& planted, bool with_reference, unsigned threads = 1) {
  std::vector<float> values(kInputs * kPixels * kWidth);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(std::sin(i * i));
  const Graph floats = FloatLayers(planted.channel_gain);
  const Graph quantized = Quantized(floats, values, planted.range_gain);
  for (float& value : values) value *= planted.input_gain;
  const std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}, {})}}", kInputs,
                  kPixels, kWidth);
  const std::string stack = std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) +
                            '\0' + header + std::string(AsText(std::as_bytes(std::span(values))));
  const TempDir dir;
  toolkit::AccuracyOptions options{.inputs = {dir.Write("stack.npy", stack)}};
  Must(options.Apply({}));
  options.threads = threads;
  const auto report = JudgeAccuracy(quantized, with_reference ? &floats : nullptr, options);
  INFO((report ? "" : report.error().text));
  REQUIRE(report);
  return *report;
}

using Findings = std::vector<std::pair<std::string, Cause::Kind>>;

Findings FindingsOf(const toolkit::AccuracyReport& report) {
  Findings findings;
  for (const toolkit::LayerAccuracy& layer : report.layers) {
    for (const Cause& cause : layer.causes) findings.emplace_back(layer.name, cause.kind);
  }
  return findings;
}

TEST_CASE("Each planted cause is found in its layer, and nowhere else") {
  const auto [planted, layer, kind] = GENERATE(table<Planted, std::string, Cause::Kind>({
      {{.channel_gain = 100}, "second", Cause::Kind::kOneChannel},
      {{.range_gain = 0.2F}, "second", Cause::Kind::kTooNarrow},
      {{.range_gain = 12}, "second", Cause::Kind::kTooWide},
      {{.input_gain = 255}, "in", Cause::Kind::kUnlikeInputs},
      {{.input_gain = 0.1F}, "in", Cause::Kind::kUnlikeInputs},
  }));
  const toolkit::AccuracyReport report = Judge(planted, GENERATE(false, true));
  CHECK(FindingsOf(report) == Findings{{layer, kind}});
  if (layer == "second") CHECK(report.layers[0].name == layer);
}

TEST_CASE("A well-quantized model gets no cause") {
  const toolkit::AccuracyReport report = Judge({}, GENERATE(false, true));
  CHECK(FindingsOf(report).empty());
  CHECK(report.scores.outputs[0].snr_db > 30);
}

TEST_CASE("The trade widens a layer and its reader, and is not offered for saturation") {
  const toolkit::AccuracyReport report = Judge({.channel_gain = 100}, true);
  REQUIRE(report.trade);
  CHECK(report.trade->layers == std::vector<std::string>{"second", "third"});
  CHECK(report.scores.outputs[0].snr_db < 10);
  CHECK(report.trade->expected.outputs[0].snr_db > 12);
  CHECK(report.trade->cycles > report.cycles);
  CHECK_FALSE(Judge({.range_gain = 0.2F}, true).trade);
}

TEST_CASE("The accuracy report is the same with any number of threads") {
  CHECK(AccuracyJson(Judge({}, true, 1)) == AccuracyJson(Judge({}, true, 3)));
}

}  // namespace
}  // namespace trinity::test
