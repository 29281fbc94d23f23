// The graph as the compiler's public face: built in code, read from a file, and asked about.
#include <set>

#include "compiler/support.h"
#include "tests/compiler/tflite_builder.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using model::ElementType;
using model::Graph;
using model::OperatorKind;

template <class T>
Bytes BytesOfList(const std::vector<T>& list) {
  const ByteView bytes = std::as_bytes(std::span(list));
  return {bytes.begin(), bytes.end()};
}

// It is a constant if it is given values.
int32_t AddInt8(Graph& graph, model::Dims shape, float scale,
                const std::vector<int8_t>& values = {}) {
  using enum model::Tensor::Source;
  return graph.AddSourceTensor({.source = values.empty() ? kNone : kConstant,
                                .type = ElementType::kInt8,
                                .shape = std::move(shape),
                                .data = graph.Keep(BytesOfList(values)),
                                .scales = graph.Keep(BytesOfList<float>({scale}))});
}

// Differences of neighbours, two columns apart, through a RELU.
Graph EdgeDetector() {
  Graph graph;
  graph.inputs = {AddInt8(graph, {1, 1, 6, 1}, 1)};
  const int32_t weights = AddInt8(graph, {1, 1, 2, 1}, 0.5F, {-2, 2});
  graph.outputs = {AddInt8(graph, {}, 0.5F)};
  graph.AddLayer({.kind = OperatorKind::kConv2d,
                  .options = model::ConvolutionOptions{.stride = {.columns = 2},
                                                       .activation = model::Activation::kRelu},
                  .inputs = {graph.inputs[0], weights},
                  .outputs = graph.outputs});
  return graph;
}

TEST_CASE("A graph that is built in code compiles and runs") {
  const LoadedModel loaded(Must(model::Compile(EdgeDetector(), {})).tvn);
  loaded.SetInput(0, BytesOfList<int8_t>({1, 4, 9, 2, -20, 10}));
  loaded.Run();
  CHECK(Difference(loaded.Output(0), BytesOfList<int8_t>({6, 0, 60})) == kSame);
  CHECK(model::SurveyGraph(EdgeDetector()).value().layers[0].macs == 6);
}

TEST_CASE("Weights of int4, with a scale for each channel, may lie behind a TRANSPOSE") {
  using enum model::Tensor::Source;
  Graph graph;
  graph.inputs = {AddInt8(graph, {1, 3}, 1)};
  const ByteView scales = graph.Keep(BytesOfList<float>({1, 2}));
  // The columns are {1, -2, 7} and {-8, 3, 0}.
  const int32_t stored =
      graph.AddSourceTensor({.source = kConstant,
                             .type = ElementType::kInt4,
                             .shape = {3, 2},
                             .data = graph.Keep(BytesOfList<uint8_t>({0x81, 0x3E, 0x07})),
                             .scales = scales,
                             .scale_axis = 1});
  const int32_t order = graph.AddSourceTensor({.source = kConstant,
                                               .type = ElementType::kInt32,
                                               .shape = {2},
                                               .data = graph.Keep(BytesOfList<int32_t>({1, 0}))});
  const int32_t weights = graph.AddSourceTensor({.type = ElementType::kInt4, .scales = scales});
  graph.outputs = {AddInt8(graph, {}, 1)};
  graph.AddLayer(
      {.kind = OperatorKind::kTranspose, .inputs = {stored, order}, .outputs = {weights}});
  graph.AddLayer({.kind = OperatorKind::kFullyConnected,
                  .inputs = {graph.inputs[0], weights},
                  .outputs = graph.outputs});

  const LoadedModel loaded(Must(model::Compile(graph, {})).tvn);
  loaded.SetInput(0, BytesOfList<int8_t>({3, 2, 1}));
  loaded.Run();
  CHECK(Difference(loaded.Output(0), BytesOfList<int8_t>({6, -36})) == kSame);
}

// A model whose output is its input.
Graph Identity(ElementType type, float scale, model::Dims shape = {1, 4}, uint32_t free_axes = 0) {
  Graph graph;
  const ByteView scales = scale > 0 ? graph.Keep(BytesOfList<float>({scale})) : ByteView();
  graph.inputs = graph.outputs = {graph.AddSourceTensor(
      {.type = type, .shape = std::move(shape), .free_axes = free_axes, .scales = scales})};
  return graph;
}

TEST_CASE("Edges have the chip's own types wherever those have the same bytes") {
  const auto [type, scale, expected] = GENERATE(table<ElementType, float, data_type>({
      {ElementType::kUint8, 0.5F, DATA_TYPE_QASYMM8},
      {ElementType::kInt16, 0.5F, DATA_TYPE_QSYMM16},
      {ElementType::kInt8, 0.5F, DATA_TYPE_INT8},
      {ElementType::kUint8, 0.0F, DATA_TYPE_UINT8},
      {ElementType::kInt16, 0.0F, DATA_TYPE_INT16},
      {ElementType::kBool, 0.0F, DATA_TYPE_UINT8},
  }));
  const LoadedModel loaded(Must(model::Compile(Identity(type, scale), {})).tvn);
  CHECK(loaded.inputs[0].type == expected);
  CHECK(loaded.outputs[0].type == expected);
}

TEST_CASE("Only an open batch is taken as 1") {
  const auto translate = [](model::Dims shape, uint32_t free_axes) {
    return model::Translate(Identity(ElementType::kInt8, 1, std::move(shape), free_axes), {});
  };
  CHECK(translate({1, 8}, 0b01).value().warnings.empty());
  CHECK(translate({1, 8}, 0b11).value().warnings.size() == 1);
  for (const auto& refused : {translate({1, 1, 3}, 0b010), translate({1}, 0b1)}) {
    REQUIRE(!refused);
    CHECK(refused.error().remedy.value().setting == model::Setting::kInputShapes);
  }
}

TEST_CASE("A graph that is built wrongly is refused") {
  Graph graph = EdgeDetector();
  const auto reason = [&] { return MustFail(model::Compile(graph, {})).reason; };
  SECTION("options of another operator") {
    graph.nodes[0].options = model::PoolOptions{};
    CHECK_THAT(reason(), Mentions("CONV_2D (operator 0): it has the options of another operator"));
  }
  SECTION("an index out of range") {
    graph.nodes[0].inputs[1] = 3;
    CHECK_THAT(reason(), Mentions("a tensor or a layer that it lacks"));
  }
  SECTION("a constant that is too short") {
    graph.tensors[1].shape = {1, 1, 3, 1};
    CHECK_THAT(reason(), Mentions("tensor 1 has 2 bytes, not 3"));
  }
}

TEST_CASE("Each node says whether it is supported, whether the chip has it, and if not, why") {
  TfliteBuilder file;
  const int32_t x = file.Apply({"RELU", {file.Input({{4}})}});
  const int32_t scattered = file.Apply({"SCATTER_ND", {x}});
  file.tensors[scattered].shape = {8};
  const int32_t picked = file.Apply({"GATHER", {scattered, file.Integers({7, 0})}});
  const int32_t odd = file.Apply({"MUL", {picked, picked}, {}, 21, {0, 1}});
  file.outputs = {file.Apply({"ABS", {odd}})};
  const Bytes bytes = file.Encode();

  const Graph graph = model::ReadGraph(bytes).value();
  REQUIRE(graph.nodes.size() == 5);
  CHECK(graph.nodes[1].kind == OperatorKind::kUnknown);
  CHECK(graph.nodes[1].name() == "SCATTER_ND");
  CHECK(graph.nodes[1].layer == 1);
  CHECK(graph.nodes[3].name() == "MUL");

  const model::Survey survey = model::SurveyGraph(graph).value();
  const auto answer = [&](size_t node) {
    const auto& [is_supported, is_on_chip, macs, reason] = survey.Of(graph.nodes[node]);
    return fmt::format("{} {} {}", is_supported, is_on_chip, reason);
  };
  CHECK(answer(0) == "true true ");
  CHECK(answer(1) == "false false the device has no such operator");
  CHECK(answer(2) == "true false the chip has no opcode GATHER_I8");
  CHECK_THAT(answer(3), Mentions("false false it has an option that this release does not know"));
  CHECK(answer(4) == "true true ");
  CHECK(survey.planned.tensors[picked].shape == model::Dims{2});
}

TEST_CASE("Every kind of operator has a definition, under a name of its own") {
  std::set<std::string_view> names;
  constexpr auto kLast = static_cast<uint8_t>(OperatorKind::kAssignVariable);
  for (uint8_t kind = 0; kind <= kLast; ++kind) {
    CHECK(names.insert(NameOf(OperatorKind{kind})).second);
  }
}

}  // namespace
}  // namespace trinity::test
