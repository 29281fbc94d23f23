// Real networks, against the outputs of TensorFlow Lite's reference kernels.
#include <sstream>

#include "compiler/compiler.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using model::Compile;

constexpr std::array kModels{"blazepose_landmark", "deeplabv3_dm05", "mcunet_detect",
                             "micro_speech",       "mlperf_anomaly", "mlperf_kws",
                             "mlperf_resnet8",     "mlperf_vww",     "mobilenet_v2_224",
                             "selfie_landscape",   "split_concat",   "ssd_slim_face"};

Bytes CaseFile(const std::string& folder, const char* side, size_t index) {
  return FileBytes(fmt::format("{}/{}{}.bin", folder, side, index));
}

void RunCase(const LoadedModel& loaded, const std::string& folder, unsigned threads) {
  for (size_t i = 0; i < loaded.inputs.size(); ++i) {
    loaded.SetInput(i, CaseFile(folder, "input", i));
  }
  sim::Simulator simulator(threads);
  loaded.Run(simulator);
}

// Lines in the form of tensors.sha256.
std::vector<std::string> DescribeLayers(const model::Compiled& compiled, ByteView kept) {
  const TempDir folder;
  std::vector<std::string> command{"sha256sum"};
  for (const model::LayerOutput& layer : compiled.layers) {
    command.push_back(folder.Write(std::to_string(layer.tensor_index),
                                   AsText(kept.subspan(layer.offset, layer.bytes))));
  }
  std::istringstream sums(Run(command).out);
  std::vector<std::string> lines;
  for (const model::LayerOutput& layer : compiled.layers) {
    std::string shape;
    for (const uint32_t size : layer.shape) {
      shape += (shape.empty() ? "" : "x") + std::to_string(size);
    }
    std::string sum;
    std::getline(sums, sum);
    lines.push_back(fmt::format("{} {} {} {} {} {:.64}", layer.tensor_index, layer.operator_index,
                                layer.operator_name, layer.type_name, shape, sum));
  }
  return lines;
}

TEST_CASE("A public model gives the reference's outputs and leaves its inputs intact") {
  const std::string name = GENERATE(from_range(kModels));
  const auto folder = TestDataPath("models/" + name);
  if (!folder) return;
  const LoadedModel loaded(Must(Compile(FileBytes(*folder + "/model.tflite"), {})).tvn);
  for (const unsigned number : {0, 1}) {
    const std::string files = fmt::format("{}/case{}", *folder, number);
    CAPTURE(files);
    RunCase(loaded, files, 1 + number);
    for (size_t i = 0; i < loaded.outputs.size(); ++i) {
      CHECK(Difference(loaded.Output(i), CaseFile(files, "output", i)) == kSame);
    }
    for (size_t i = 0; i < loaded.inputs.size(); ++i) {
      CHECK(Difference(loaded.Input(i), CaseFile(files, "input", i)) == kSame);
    }
  }
}

TEST_CASE("Every tensor inside a public model equals the reference's") {
  const std::string name = GENERATE(from_range(kModels));
  const auto folder = TestDataPath("models/" + name);
  if (!folder) return;
  const auto compiled = Must(Compile(FileBytes(*folder + "/model.tflite"), {.keep_layers = true}));
  const LoadedModel loaded(compiled.tvn);
  for (const unsigned number : {0, 1}) {
    const std::string files = fmt::format("{}/case{}", *folder, number);
    CAPTURE(files);
    RunCase(loaded, files, 2 - number);
    std::istringstream expected(std::string(AsText(FileBytes(files + "/tensors.sha256"))));
    std::string line;
    std::getline(expected, line);
    for (const auto& actual : DescribeLayers(compiled, loaded.Output(loaded.outputs.size() - 1))) {
      std::getline(expected, line);
      REQUIRE(actual == line);
    }
    CHECK(expected.peek() == EOF);
  }
}

TEST_CASE("A public model that cannot run is refused with its operators and the remedy") {
  const auto [name, parts] = GENERATE(table<std::string, std::vector<std::string>>({
      {"float_resnet8",
       {"CONV_2D (operators 0, 1, 2, 4,", "FULLY_CONNECTED (operator 14)", "float32",
        "representative_dataset"}},
      {"hybrid_kws", {"DEPTHWISE_CONV_2D (operators 1, 3,", "float32", "representative_dataset"}},
      {"custom_op_posenet", {"custom PosenetDecoderOp (operator 37)", "in the application"}},
  }));
  const auto path = TestDataPath("models/refuse/" + name + "/model.tflite");
  if (!path) return;
  const Error error = MustFail(Compile(FileBytes(*path), {}));
  CHECK(error.code == ENOTSUP);
  for (const std::string& part : parts) CHECK_THAT(error.reason, Mentions(part));
}

}  // namespace
}  // namespace trinity::test
