// What the compiler's passes make of a graph, and what they say of one that cannot run.
#include <numeric>

#include "compiler/compiler.h"
#include "tests/compiler/tflite_builder.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using Numbers = std::vector<int8_t>;
using Names = std::vector<std::string>;
using Builder = TfliteBuilder;

LoadedModel Built(const Builder& graph, const model::CompileOptions& options = {}) {
  return LoadedModel(Must(model::Compile(graph.Encode(), options)).tvn);
}

Numbers ResultFor(const LoadedModel& loaded, const Numbers& input) {
  loaded.SetInput(0, std::as_bytes(std::span(input)));
  loaded.Run();
  const Bytes output = loaded.Output(0);
  return {AsText(output).begin(), AsText(output).end()};
}

std::string RefusalOf(const Builder& graph, const model::CompileOptions& options = {}) {
  return MustFail(model::Compile(graph.Encode(), options)).reason;
}

// The outputs that a refusal offers as its remedy.
Names OfferedOutputs(const Builder& graph) {
  const auto refused = model::Translate(graph.Encode(), {});
  REQUIRE(!refused);
  const model::Remedy remedy = refused.error().remedy.value();
  CHECK(remedy.setting == model::Setting::kOutputs);
  return remedy.values;
}

TEST_CASE("A size that is computed from the input's shape follows that shape") {
  Builder graph;
  const int32_t x = graph.Input({{1, 1, 1, 1}});
  const int32_t shape = graph.Apply({"SHAPE", {x}}, Builder::kInt32);
  const int32_t size =
      graph.Apply({"SLICE", {shape, graph.Integers({1}), graph.Integers({2})}}, Builder::kInt32);
  const int32_t wider = graph.Apply({"MUL", {size, graph.Integers({1, 2})}}, Builder::kInt32);
  graph.outputs = {graph.Apply({"RESIZE_NEAREST_NEIGHBOR", {x, wider}})};

  CHECK(ResultFor(Built(graph), {7}) == Numbers{7, 7});
  const LoadedModel resized = Built(graph, {.input_shapes = {{1, 2, 2, 1}}});
  CHECK(ResultFor(resized, {1, 2, 3, 4}) == Numbers{1, 1, 2, 2, 3, 3, 4, 4});
  CHECK(resized.program.size() == 1);
}

TEST_CASE("A shape that depends on the input's values is refused") {
  Builder graph;
  const int32_t x = graph.Input({{6}});
  graph.outputs = {graph.Apply({"RESHAPE", {x, graph.Input({{2}, Builder::kInt32})}})};
  CHECK_THAT(RefusalOf(graph), Mentions("RESHAPE (operator 0): input 1 is computed in the run"));
}

TEST_CASE("A large FILL is left to the run, and does not swell the file") {
  Builder graph;
  graph.Input({{1}});
  const int32_t five = graph.Add({.data = {std::byte{5}}});
  graph.outputs = {graph.Apply({"FILL", {graph.Integers({1000, 1000}), five}})};
  CHECK(Must(model::Compile(graph.Encode(), {})).tvn.size() < 8192);
  CHECK(std::ranges::count(ResultFor(Built(graph), {0}), 5) == 1'000'000);
}

TEST_CASE("A small model that asks for huge tables is refused") {
  Builder graph;
  const int32_t index = graph.Input({{1}, Builder::kInt32});
  const int32_t five = graph.Add({.data = {std::byte{5}}});
  std::vector<int32_t> parts(70);
  for (int32_t& part : parts) {
    part = graph.Apply({"ONE_HOT", {index, graph.Integers({1 << 20}), five, five}});
  }
  graph.outputs = {graph.Apply({"CONCATENATION", parts})};
  CHECK_THAT(RefusalOf(graph), Mentions("256 MiB of tables"));
}

TEST_CASE("Constants that have no result are refused while compiling") {
  Builder graph;
  const int32_t x = graph.Input({{4}});
  graph.outputs = {
      graph.Apply({"GATHER", {x, graph.Integers({1, 4})}}),
      graph.Apply({"FLOOR_DIV", {graph.Integers({1}), graph.Integers({0})}}, Builder::kInt32)};
  CHECK_THAT(RefusalOf(graph), Mentions("position 4 of an axis of 4") &&
                                   Mentions("FLOOR_DIV (operator 1)") &&
                                   !Mentions("representative_dataset"));
}

TEST_CASE("A float function between two tensors of 8 bits becomes one table") {
  Builder graph;
  int32_t x = graph.Apply({"DEQUANTIZE", {graph.Input({{4}})}}, Builder::kFloat32);
  for (const char* name : {"SQUARE", "NEG"}) x = graph.Apply({name, {x}}, Builder::kFloat32);
  graph.outputs = {graph.Apply({"QUANTIZE", {x}})};
  const LoadedModel loaded = Built(graph);
  CHECK(ResultFor(loaded, {-3, 0, 11, 12}) == Numbers{-9, 0, -121, -128});
  CHECK(loaded.program.size() == 1);
}

TEST_CASE("A transposition of more axes than one instruction has is still right") {
  Builder graph;
  const int32_t x = graph.Input({{2, 2, 2, 2, 2, 2, 2}});
  graph.outputs = {graph.Apply({"TRANSPOSE", {x, graph.Integers({6, 5, 4, 3, 2, 1, 0})}})};
  Numbers ramp(128);
  std::iota(ramp.begin(), ramp.end(), 0);
  Numbers mirrored(128);
  for (int i = 0; i < 128; ++i) {
    for (int bit = 0; bit < 7; ++bit) {
      mirrored[i] = static_cast<int8_t>(mirrored[i] << 1 | (i >> bit & 1));
    }
  }
  CHECK(ResultFor(Built(graph), ramp) == mirrored);
}

TEST_CASE("An option that the compiler does not know is refused") {
  const auto [tag, options, reason] = GENERATE(table<uint8_t, std::vector<int32_t>, std::string>({
      {21, {0, 1}, "does not know (table 21, field 1)"},
      {11, {1}, "does not know (table 11, field 0)"},
      {21, {4}, "not one of the RELU family"},
  }));
  Builder graph;
  const int32_t x = graph.Input({{4}});
  graph.outputs = {graph.Apply({"MUL", {x, x}, {}, tag, options})};
  CHECK_THAT(RefusalOf(graph), Mentions(reason));
}

TEST_CASE("A refusal names root causes, and the outputs that compile") {
  Builder graph;
  const int32_t x = graph.Apply({"RELU", {graph.Input({{2, 3}})}}, Builder::kInt8, "body;fused");
  const int32_t odd = graph.Apply({"Mystery", {x}});
  graph.outputs = {graph.Apply({"TRANSPOSE", {odd, graph.Integers({1, 0})}})};
  CHECK_THAT(RefusalOf(graph),
             Mentions("custom Mystery (operator 1)") && !Mentions("TRANSPOSE") && !Mentions("--"));
  CHECK(OfferedOutputs(graph) == Names{"body"});
  CHECK(ResultFor(Built(graph, {.outputs = {"body"}}), {-1, 2, -3, 4, -5, 6}) ==
        Numbers{0, 2, 0, 4, 0, 6});
}

TEST_CASE("A refusal's lists are cut short") {
  Builder graph;
  int32_t x = graph.Input({{1}});
  for (int i = 0; i < 600; ++i) x = graph.Apply({fmt::format("Odd{}", i % 30), {x}});
  graph.outputs = {x};
  const std::string reason = RefusalOf(graph);
  CHECK_THAT(reason, Mentions("180, 210 and 12 more)") && Mentions("\n  and 20 more\n"));
  CHECK(reason.size() < 1500);
}

TEST_CASE("An output is given by number where a name is not enough") {
  Builder graph;
  const int32_t x = graph.Apply({"RELU", {graph.Input({{2}})}}, Builder::kInt8, "twin");
  graph.outputs = {graph.Apply({"Mystery", {x}}, Builder::kInt8, "twin")};
  CHECK(OfferedOutputs(graph) == Names{"1"});
  CHECK_THAT(RefusalOf(graph, {.outputs = {"twin"}}), Mentions("tensors 1, 2"));
  CHECK_THAT(RefusalOf(graph, {.outputs = {"\x1b"}}),
             Mentions("\\x1b\" is asked for, but the model has no"));
  CHECK(ResultFor(Built(graph, {.outputs = {"1"}}), {-1, 1}) == Numbers{0, 1});
}

TEST_CASE("A name that looks like a number is a name") {
  Builder graph;
  const int32_t x = graph.Input({{2}});
  const int32_t positive = graph.Apply({"RELU", {x}});
  const int32_t magnitude = graph.Apply({"ABS", {x}}, Builder::kInt8, "1");
  graph.outputs = {graph.Apply({"Mystery", {positive, magnitude}})};
  CHECK(OfferedOutputs(graph) == Names{"@1", "1"});
  CHECK(ResultFor(Built(graph, {.outputs = {"1"}}), {-3, 1}) == Numbers{3, 1});
  CHECK(ResultFor(Built(graph, {.outputs = {"@1"}}), {-3, 1}) == Numbers{0, 1});
}

TEST_CASE("Tensors that are alive at once keep their own memory, whatever their sizes") {
  Builder graph;
  const int32_t x = graph.Input({{200}});
  Numbers ramp(200);
  std::iota(ramp.begin(), ramp.end(), 0);
  std::vector<int32_t> parts;
  Numbers expected;
  for (int32_t i = 0; i < 300; ++i) {
    // The first of each pair leaves a gap when the second has been made.
    const int32_t size = 2 + i * 37 % 190;
    const int32_t whole =
        graph.Apply({"SLICE", {x, graph.Integers({i % 7}), graph.Integers({size})}});
    parts.push_back(
        graph.Apply({"SLICE", {whole, graph.Integers({0}), graph.Integers({size / 2})}}));
    expected.insert(expected.end(), ramp.begin() + i % 7, ramp.begin() + i % 7 + size / 2);
  }
  graph.outputs = {graph.Apply({"CONCATENATION", parts})};
  CHECK(ResultFor(Built(graph), ramp) == expected);
}

}  // namespace
}  // namespace trinity::test
