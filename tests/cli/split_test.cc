// `triv2 split`, and the other ways to take a part of a model.
#include <schema_generated.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "compiler/compiler.h"
#include "model/tvn.h"
#include "tests/cli/package_runner.h"
#include "tests/compiler/tflite_builder.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using Tensors = std::vector<Bytes>;

struct SplitResult {
  explicit SplitResult(const std::string& source, const std::vector<std::string>& flags = {}) {
    std::vector<std::string> words{"split", source, "-o", folder, "--json"};
    words.insert(words.end(), flags.begin(), flags.end());
    const Outcome outcome = Triv2(words);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    parts = nlohmann::json::parse(outcome.out)["parts"];
  }

  // "cpu npu cpu".
  std::string Places() const {
    std::string places;
    for (const auto& part : parts) places += " " + part["runs_on"].get<std::string>();
    return places.substr(1);
  }

  std::string PathOf(size_t part) const {
    return folder + "/" + parts.at(part)["file"].get<std::string>();
  }

  TempDir scratch;
  std::string folder = scratch / "package";
  nlohmann::json parts;
};

// The files PREFIX0.bin and up.
Tensors TensorFiles(const std::string& prefix) {
  Tensors tensors;
  const auto next = [&] { return fmt::format("{}{}.bin", prefix, tensors.size()); };
  while (std::filesystem::exists(next())) tensors.push_back(FileBytes(next()));
  return tensors;
}

Bytes PatternOf(size_t size) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i * 7 + i / 251);
  return bytes;
}

Tensors RunWhole(ByteView source, const Tensors& inputs,
                 const model::CompileOptions& options = {}) {
  const LoadedModel loaded(Must(model::Compile(source, options)).tvn);
  for (size_t i = 0; i < inputs.size(); ++i) loaded.SetInput(i, inputs[i]);
  loaded.Run();
  Tensors outputs(loaded.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = loaded.Output(i);
  return outputs;
}

void CheckSameTensors(const Tensors& actual, const Tensors& expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) CHECK(Difference(actual[i], expected[i]) == kSame);
}

// The types, shapes and scales of one side of a source model.
std::vector<std::string> EdgesOfFile(const std::string& path, model::Side side) {
  const Bytes file = FileBytes(path);
  const model::Graph graph = model::ReadGraph(file).value();
  std::vector<std::string> edges;
  for (const int32_t index : side == model::Side::kInput ? graph.inputs : graph.outputs) {
    const model::Tensor& tensor = graph.tensors[index];
    edges.push_back(fmt::format("{} {} {} {}", NameOf(tensor.type), model::ShapeText(tensor.shape),
                                tensor.scale(0), tensor.zero_point(0)));
  }
  return edges;
}

// A model of int8 that is built layer by layer, with the shapes that a converter would store.
struct Layers : TfliteBuilder {
  static constexpr int32_t kWidth = 512;

  int32_t Shaped(Operator op, int32_t rows) {
    const int32_t output = Apply(std::move(op));
    tensors[output].shape = {rows, kWidth};
    return output;
  }

  // It turns each row by one place.
  int32_t Dense(int32_t input) {
    Bytes weights(size_t{kWidth} * kWidth);
    for (size_t i = 0; i < kWidth; ++i) weights[i * kWidth + (i + 1) % kWidth] = std::byte{1};
    const int32_t matrix = Add({{kWidth, kWidth}, kInt8, "", weights});
    return Shaped({"FULLY_CONNECTED", {input, matrix, -1}, {}, 8}, tensors[input].shape[0]);
  }

  // The chip has no opcode for it.
  int32_t SwapRows(int32_t input) {
    return Shaped({"GATHER", {input, Integers({1, 0})}, {}, 23}, 2);
  }

  std::string Save() const { return scratch.Write("model.tflite", AsText(Encode())); }

  TempDir scratch;
};

TEST_CASE("A split model's parts, run in turn, give the source's results") {
  const auto [name, places] = GENERATE(table<std::string, std::string>({
      {"faults/split/denylisted_layer", "cpu npu cpu"},
      {"faults/split/first_layer_float", "cpu npu cpu"},
      {"faults/split/scatter_nd", "cpu npu cpu"},
      {"faults/models/squeeze_to_scalar", "cpu npu cpu"},
      {"zoo/coral_ssd_head", "npu cpu"},
  }));
  CAPTURE(name);
  const auto folder = TestDataPath(name);
  if (!folder) return;
  const std::string source = *folder + "/model.tflite";
  const SplitResult split(source);
  CHECK(split.Places() == places);
  for (const char* sample : {"/case0", "/case1"}) {
    CheckSameTensors(RunPackage(split.folder, TensorFiles(*folder + sample + "/input")).outputs,
                     TensorFiles(*folder + sample + "/output"));
  }
  // The detector's file has only placeholders for the shapes of its outputs.
  if (name.starts_with("zoo")) return;
  using enum model::Side;
  CHECK(EdgesOfFile(split.PathOf(0), kInput) == EdgesOfFile(source, kInput));
  CHECK(EdgesOfFile(split.PathOf(2), kOutput) == EdgesOfFile(source, kOutput));
}

TEST_CASE("A split PoseNet keeps its custom operator, and is right up to it") {
  const auto path = TestDataPath("models/refuse/custom_op_posenet/model.tflite");
  if (!path) return;
  const SplitResult split(*path);
  REQUIRE(split.Places() == "npu cpu");
  CHECK(split.parts[0]["share_of_macs"] == 1.0);
  const Bytes source = FileBytes(*path);
  const Tensors inputs{PatternOf(split.parts[0]["bytes_in"])};
  const std::vector<std::string> names{"float_heatmaps", "float_short_offsets",
                                       "float_mid_offsets"};
  PackageRun run = RunPackage(split.folder, inputs);
  CheckSameTensors(
      {run.cpu_tensors[names[0]], run.cpu_tensors[names[1]], run.cpu_tensors[names[2]]},
      RunWhole(source, inputs, {.outputs = names}));

  const auto last_options = [](const Bytes& file) {
    const auto& operators = *model::schema::GetModel(file.data())->subgraphs()->Get(0)->operators();
    const auto& options = *operators.Get(operators.size() - 1)->custom_options();
    return std::vector<uint8_t>(options.begin(), options.end());
  };
  const Bytes part = FileBytes(split.PathOf(1));
  CHECK(last_options(part) == last_options(source));
  CHECK(part.size() < 4096);
}

TEST_CASE("A split Circle model has Circle parts") {
  const auto folder = TestDataPath("circle/float_edges_u8c");
  if (!folder) return;
  const SplitResult split(*folder + "/model.circle");
  CHECK(split.Places() == "cpu npu cpu");
  CHECK(split.parts[0]["file"] == "part0.circle");
  const Tensors inputs = TensorFiles(*folder + "/case0/input");
  CheckSameTensors(RunPackage(split.folder, inputs).outputs,
                   RunWhole(FileBytes(*folder + "/model.circle"), inputs));
}

TEST_CASE("A split carries tensors past parts, and gives outputs that are read again") {
  Layers built;
  const int32_t input = built.Input({{2, Layers::kWidth}});
  built.Input({{3}});  // which nothing reads
  const int32_t early = built.Dense(input);
  const int32_t late = built.Dense(built.SwapRows(early));
  const int32_t sum = built.Shaped({"ADD", {late, early}, {}, 11}, 2);
  built.outputs = {built.SwapRows(built.Shaped({"ADD", {sum, input}, {}, 11}, 2)), early, input};
  const SplitResult split(built.Save());
  CHECK(split.Places() == "cpu npu cpu npu cpu");
  const Tensors inputs{PatternOf(size_t{2} * Layers::kWidth), PatternOf(3)};
  CheckSameTensors(RunPackage(split.folder, inputs).outputs, RunWhole(built.Encode(), inputs));
}

TEST_CASE("A split model's profile has each part on the NPU, and its budget binds their sum") {
  Layers built;
  built.outputs = {built.Dense(built.SwapRows(built.Dense(built.Input({{2, Layers::kWidth}}))))};
  const SplitResult split(built.Save());
  REQUIRE(split.Places() == "cpu npu cpu npu cpu");
  const uint64_t cycles =
      split.parts[1]["cycles"].get<uint64_t>() + split.parts[3]["cycles"].get<uint64_t>();
  const Outcome within = Triv2({"profile", split.folder, "--max-cycles", std::to_string(cycles)});
  CHECK(within.status == 0);
  CHECK_THAT(within.out, Mentions("Request 2"));
  CHECK_THAT(within.err, Mentions("part2.tflite"));
  CHECK(Triv2({"profile", split.folder, "--max-cycles", std::to_string(cycles - 1)}).status == 3);
}

TEST_CASE("A split keeps little work off the NPU") {
  Layers built;
  const int32_t between = built.SwapRows(built.Dense(built.Input({{2, Layers::kWidth}})));
  built.outputs = {built.SwapRows(built.Shaped({"RELU", {between}}, 2))};
  const SplitResult split(built.Save());
  REQUIRE(split.Places() == "cpu npu cpu");
  CHECK_THAT(split.parts[2]["reasons"][1].dump(), Mentions("RELU") && Mentions("too little work"));
}

TEST_CASE("A split puts no joint behind a shape that only the run knows") {
  Layers built;
  const int32_t early = built.Dense(built.Input({{2, Layers::kWidth}}));
  built.outputs = {built.Dense(built.Shaped({"WHERE", {early}}, 1))};
  const SplitResult split(built.Save());
  REQUIRE(split.Places() == "cpu npu cpu");
  CHECK_THAT(split.parts[2]["reasons"][1].dump(), Mentions("not known before the run"));
}

TEST_CASE("A split copies the graphs that a loop runs") {
  const auto path = TestDataPath("faults/messages/while_loop.tflite");
  if (!path) return;
  const SplitResult split(*path);
  const auto graph_sizes = [](const Bytes& file) {
    std::vector<size_t> sizes;
    for (const auto* graph : *model::schema::GetModel(file.data())->subgraphs()) {
      sizes.push_back(graph->operators()->size());
    }
    return std::vector(sizes.begin() + 1, sizes.end());
  };
  CHECK(graph_sizes(FileBytes(split.PathOf(split.parts.size() - 1))) ==
        graph_sizes(FileBytes(*path)));
}

TEST_CASE("A split replaces its own package, and no other file") {
  Layers built;
  built.outputs = {built.Dense(built.SwapRows(built.Dense(built.Input({{2, Layers::kWidth}}))))};
  const SplitResult split(built.Save());
  REQUIRE(std::filesystem::exists(split.PathOf(4)));
  CHECK_THAT(Triv2({"split", split.PathOf(0), "-o", split.folder}).err, Mentions("source model"));

  built.outputs = {built.operators[0].outputs[0]};
  const Outcome again = Triv2({"split", built.Save(), "-o", split.folder});
  CHECK_THAT(again.out, Mentions("The NPU does 100% of the MACs"));
  CHECK_FALSE(std::filesystem::exists(split.PathOf(4)));

  const std::string own = built.scratch.Write("part1.tvn", "the user's");
  CHECK_THAT(Triv2({"split", built.Save(), "-o", built.scratch.path()}).err,
             Mentions("would overwrite"));
  CHECK(AsText(FileBytes(own)) == "the user's");
}

TEST_CASE("A model can start at chosen inputs") {
  Layers built;
  const int32_t input = built.Input({{2, Layers::kWidth}, Layers::kInt8, "picture"});
  const int32_t middle = built.Apply({"Unheard", {input}}, Layers::kInt8, "middle");
  built.tensors[middle].shape = {2, Layers::kWidth};
  built.outputs = {built.Dense(middle), built.Shaped({"ADD", {middle, input}, {}, 11}, 2)};
  const std::string first = std::to_string(built.outputs[0]);

  const Bytes pattern = PatternOf(size_t{2} * Layers::kWidth);
  Bytes turned = pattern;
  for (auto row = turned.begin(); row != turned.end(); row += Layers::kWidth) {
    std::rotate(row, row + 1, row + Layers::kWidth);
  }
  CheckSameTensors(RunWhole(built.Encode(), {pattern}, {.outputs = {first}, .inputs = {"middle"}}),
                   {turned});
  const SplitResult split(built.Save(), {"--inputs", "middle", "--outputs", first});
  CheckSameTensors(RunPackage(split.folder, {pattern}).outputs, {turned});

  const auto [names, complaint] = GENERATE(table<std::string, std::string>({
      {"middle", "also depend on the model's own input picture"},
      {"middle,middle", "among the inputs twice"},
      {"2", "is a constant"},
  }));
  CHECK_THAT(Triv2({"inspect", built.Save(), "--inputs", names}).err, Mentions(complaint));
}

TEST_CASE("A hint gives its share of the MACs, and gives way to a split if that is small") {
  const bool is_refused = GENERATE(false, true);
  const int dense_before = GENERATE(1, 3);
  Layers built;
  int32_t latest = built.Input({{2, Layers::kWidth}});
  for (int i = 0; i < 4; ++i) {
    if (i == dense_before) {
      built.tensors[latest].name = "a_name_that_is_longer_than_a_line_" + std::string(60, 'x');
      latest = is_refused ? built.Shaped({"Unheard", {latest}}, 2) : built.SwapRows(latest);
    }
    latest = built.Dense(latest);
  }
  built.outputs = {latest};
  const std::string tvn = built.scratch / "m.tvn";
  std::vector<std::string> texts{Triv2({"compile", built.Save(), "-o", tvn}).err};
  if (!is_refused) texts.push_back(Triv2({"inspect", tvn}).out);
  const auto gives_flag =
      Mentions(" --outputs a_name_that_is_longer_than_a_line_" + std::string(60, 'x') + "\n");
  for (const std::string& text : texts) {
    CHECK_THAT(text, Mentions("triv2 split") &&
                         Mentions(fmt::format("{}% of the MACs", 25 * dense_before)));
    CHECK(gives_flag.match(text) == (dense_before == 3));
  }
  if (!is_refused && dense_before == 3) CHECK_THAT(Triv2({"profile", tvn}).out, gives_flag);
}

}  // namespace
}  // namespace trinity::test
