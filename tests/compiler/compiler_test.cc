// What the compiler does beyond single operators: edges, folding, layer tables, the command.
#include "compiler/compiler.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cmath>

#include "compiler/support.h"
#include "model/layer_table.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using namespace model;

// The plain definition of the TRIV2 layout.
Bytes InLayout(ByteView dense, const TensorInfo& tensor) {
  const size_t size = ElementSize(tensor.type);
  const size_t channels = tensor.dims[3];
  const size_t pixels = size_t{tensor.dims[1]} * tensor.dims[2];
  const size_t group = ChannelGroup(tensor);
  Bytes stored(StoredSize(tensor));
  for (size_t i = 0; i < pixels * channels; ++i) {
    const size_t c = i % channels;
    const size_t place = (c / group * pixels + i / channels) * group + c % group;
    std::memcpy(&stored[place * size], &dense[i * size], size);
  }
  return stored;
}

// The same real numbers, for an edge that has become QASYMM8.
Bytes AsQasymm8(ByteView bytes, const TensorInfo& source, const TensorInfo& edge) {
  Bytes result(ElementCount(edge));
  for (size_t i = 0; i < result.size(); ++i) {
    const float steps =
        source.type == DATA_TYPE_FLOAT32
            ? std::round(Load<float>(bytes.subspan(4 * i)) / edge.scale)
            : static_cast<float>(Load<int8_t>(bytes.subspan(i)) - source.zero_point);
    result[i] =
        static_cast<std::byte>(std::clamp(static_cast<int>(steps) + edge.zero_point, 0, 255));
  }
  return result;
}

TEST_CASE("Edges in QASYMM8 or the TRIV2 layout carry the same numbers") {
  const std::string name = GENERATE("mlperf_anomaly", "mcunet_detect", "ssd_slim_face");
  const CompileOptions options = GENERATE(values<CompileOptions>({
      {.qasymm8_edges = true},
      {.triv2_layout = true},
      {.qasymm8_edges = true, .triv2_layout = true, .tops = 2},
  }));
  CAPTURE(name, options.qasymm8_edges, options.triv2_layout);
  const auto folder = TestDataPath("models/" + name);
  if (!folder) return;
  const Bytes tflite = FileBytes(*folder + "/model.tflite");
  const LoadedModel plain(Must(Compile(tflite, {})).tvn);
  const LoadedModel loaded(Must(Compile(tflite, options)).tvn);
  const auto converted = [&](const std::string& file, const TensorInfo& source,
                             const TensorInfo& edge) {
    CHECK(edge.type == (options.qasymm8_edges ? DATA_TYPE_QASYMM8 : source.type));
    CHECK(edge.layout == (options.triv2_layout ? DATA_LAYOUT_TRIV2 : DATA_LAYOUT_NHWC));
    CHECK(edge.tops == options.tops);
    const Bytes bytes = FileBytes(*folder + "/case0/" + file + ".bin");
    return InLayout(options.qasymm8_edges ? AsQasymm8(bytes, source, edge) : bytes, edge);
  };
  loaded.SetInput(0, converted("input0", plain.inputs[0], loaded.inputs[0]));
  loaded.Run();
  for (size_t i = 0; i < loaded.outputs.size(); ++i) {
    const Bytes expected =
        converted(fmt::format("output{}", i), plain.outputs[i], loaded.outputs[i]);
    CHECK(Difference(loaded.Output(i), expected) == kSame);
  }
}

TEST_CASE("An output of class numbers cannot be QASYMM8") {
  const auto path = TestDataPath("models/deeplabv3_dm05/model.tflite");
  if (!path) return;
  const TempDir folder;
  CHECK_THAT(Triv2({"compile", *path, "-o", folder / "m.tvn", "--io", "qasymm8"}).err,
             Mentions("int64") && Mentions("with --io source"));
}

TEST_CASE("Padding and reshapes leave no instruction, yet each layer is in the table once") {
  const auto path = TestDataPath("models/ssd_slim_face/model.tflite");
  if (!path) return;
  const Compiled kept = Must(Compile(FileBytes(*path), {.keep_layers = true}));
  const Bytes file = Must(Compile(FileBytes(*path), {})).tvn;
  const Tvn tvn = Must(ParseTvn(file));
  const LayerTable table = Must(DecodeLayerTable(tvn.extended));
  REQUIRE(table.layers.size() == kept.layers.size());
  REQUIRE(table.origins.size() == Must(DecodeProgram(tvn.program)).size());
  std::vector<int> own(table.layers.size());
  std::vector<int> folded(table.layers.size());
  for (const auto& [instruction, ids] : table.origins) {
    for (const uint32_t id : ids) ++(id == ids[0] ? own : folded).at(id);
  }
  for (const LayerOutput& layer : kept.layers) {
    const uint32_t id = layer.operator_index;
    const bool folds = layer.operator_name == "PAD" || layer.operator_name == "RESHAPE";
    CHECK(table.layers[id].name == layer.name);
    CHECK(folded[id] == (folds ? 1 : 0));
    CHECK((own[id] == 0) == folds);
  }
}

TEST_CASE("Scratch memory is reused, and the multiplications are those of the network") {
  const auto path = TestDataPath("models/mobilenet_v2_224/model.tflite");
  if (!path) return;
  const LoadedModel loaded(Must(Compile(FileBytes(*path), {})).tvn);
  // All its tensors take 6.9 MB, and the largest two that must be there at once 1.5 MB.
  CHECK(loaded.segments.back().size() < 2'200'000);
  uint64_t macs = 0;
  for (const Workload& work : WorkloadsOf(loaded.program)) macs += work.macs;
  CHECK(macs == 300'775'552);
}

TEST_CASE("Inputs and outputs have the names that the signature gives them") {
  const Bytes source = FileBytes(SourcePath("examples/shapes/model.tflite"));
  const Bytes file = Must(Compile(source, {.qasymm8_edges = GENERATE(false, true)})).tvn;
  const LayerTable table = Must(DecodeLayerTable(Must(ParseTvn(file)).extended));
  CHECK(table.edges.at(0).name == "picture");
  CHECK(table.edges.at(1).name == "output_0");
}

TEST_CASE("A local response normalization between conversions has an opcode on the chip") {
  const auto path = TestDataPath("faults/models/lrn/model.tflite");
  if (!path) return;
  const Bytes file = FileBytes(*path);
  CHECK(Translate(file, {}).value().beyond_chip.operators.empty());
  const Survey survey = SurveyGraph(ReadGraph(file).value()).value();
  CHECK(std::ranges::all_of(survey.layers, &Support::is_on_chip));
}

TEST_CASE("Constants past the budget are refused before they are made") {
  const auto path = TestDataPath("faults/messages/many_ranges.tflite");
  if (!path) return;
  const auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const int64_t before = peak_kib();
  CHECK_THAT(MustFail(Compile(FileBytes(*path), {})).reason, Mentions("too many constants"));
  CHECK(peak_kib() - before < 512 << 10);  // all of them would take over 4 GiB
}

TEST_CASE("A model in another format is called by its name") {
  const auto [start, name] = GENERATE(table<std::string, std::string>({
      {"\x08\x07\x12\x07pytorch", "an ONNX model; onnx2tf"},
      {"\x08\x09\x12\x0Bskl2onnx", "an ONNX model; onnx2tf"},
      {"\x08\x08:\xB2\x01", "an ONNX model; onnx2tf"},
      {"RKNN", "Rockchip"},
      {"\x01HEF", "Hailo"},
      {"VPMN", "VeriSilicon"},
      {"ftrt", "TensorRT"},
  }));
  CHECK_THAT(MustFail(Compile(TextBytes(start + std::string(64, '\0')), {})).reason,
             Mentions(name));
}

TEST_CASE("triv2 compile writes the model that its flags ask for") {
  const TempDir folder;
  const std::string source = SourcePath("examples/shapes/model.tflite");
  const Outcome outcome = Triv2({"compile", source, "-o", folder / "m.tvn", "--io", "qasymm8",
                                 "--layout", "triv2", "--tops", "2"});
  CHECK(outcome.status == 0);
  const CompileOptions options{
      .name = "shapes", .qasymm8_edges = true, .triv2_layout = true, .tops = 2};
  CHECK(Difference(FileBytes(folder / "m.tvn"), Must(Compile(FileBytes(source), options)).tvn) ==
        kSame);
}

TEST_CASE("A model is named by --name, or else after its file") {
  const TempDir folder;
  const std::string source = folder.Write(
      "faces.v2.tflite", AsText(FileBytes(SourcePath("examples/shapes/model.tflite"))));
  const auto name = [&] {
    return std::string(Must(ParseHeader(FileBytes(folder / "m.tvn"))).name);
  };
  Triv2({"compile", source, "-o", folder / "m.tvn"});
  CHECK(name() == "faces.v2");
  Triv2({"compile", source, "-o", folder / "m.tvn", "--name", "front door"});
  CHECK(name() == "front door");
  CHECK_THAT(
      Triv2({"compile", source, "-o", folder / "m.tvn", "--name", std::string(128, 'n')}).err,
      Mentions("more than 127 bytes"));
}

TEST_CASE("triv2 compile names what is wrong, and writes nothing") {
  const TempDir folder;
  const Bytes model = FileBytes(SourcePath("examples/shapes/model.tflite"));
  const std::string whole = folder.Write("whole.tflite", AsText(model));
  const auto complaint = [&](const std::string& source, const std::string& target) {
    const Outcome outcome = Triv2({"compile", source, "-o", target});
    CHECK(outcome.status == 1);
    return outcome.err;
  };
  const std::string target = folder / "m.tvn";
  CHECK_THAT(complaint(folder / "absent", target), Mentions("absent: No such file"));
  CHECK_THAT(complaint(folder.Write("empty", ""), target), Mentions("not a .tflite model"));
  CHECK_THAT(complaint(folder.Write("cut", AsText(model).substr(0, 999)), target),
             Mentions("cut short"));
  CHECK_THAT(complaint(whole, whole), Mentions("is the source model"));
  CHECK(access(target.c_str(), F_OK) != 0);
  CHECK(Difference(FileBytes(whole), model) == kSame);
}

}  // namespace
}  // namespace trinity::test
