// Files from ONE's own quantizer, against the outputs of its interpreter or its fake quantization.
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "compiler/compiler.h"
#include "emul/sim/reference/numbers.h"
#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

std::vector<double> NumbersIn(ByteView bytes, const std::string& type_name) {
  using enum model::NumberType;
  const std::map<std::string, model::NumberType> types{{"uint8", kUint8},
                                                       {"int16", kInt16},
                                                       {"int32", kInt32},
                                                       {"int64", kInt64},
                                                       {"float32", kFloat32}};
  const model::NumberType type = types.at(type_name);
  std::vector<double> numbers(bytes.size() / WidthOf(type));
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = sim::LoadNumber<double>(type, reinterpret_cast<const uint8_t*>(bytes.data()), i);
  }
  return numbers;
}

// `about` has the bound: so many steps at most, or a signal-to-noise ratio at least.
void CheckWithinBound(const std::vector<double>& actual, const std::vector<double>& expected,
                      const nlohmann::json& about) {
  REQUIRE(actual.size() == expected.size());
  const auto count = static_cast<double>(expected.size());
  const double mean = std::accumulate(expected.begin(), expected.end(), 0.0) / count;
  double worst = 0;
  double noise = 0;
  double signal = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    worst = std::max(worst, std::abs(actual[i] - expected[i]));
    noise += std::pow(actual[i] - expected[i], 2);
    signal += std::pow(expected[i] - mean, 2);
  }
  if (about.at("most_steps").is_null()) {
    CHECK(signal >= noise * std::pow(10, about.at("least_snr_db").get<double>() / 10));
  } else {
    // The manual promises one step, also where the folder allows more for a table.
    CHECK(worst <= std::min(about.at("most_steps").get<double>(), 1.0));
  }
}

TEST_CASE("Each Circle model from ONE's quantizer gives ONE's results") {
  const auto corpus = TestDataPath("circle");
  if (!corpus) return;
  size_t outputs_checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*corpus)) {
    if (!entry.is_directory()) continue;
    const std::string folder = entry.path();
    const auto about = nlohmann::json::parse(AsText(FileBytes(folder + "/about.json")));
    CAPTURE(folder);
    const model::Compiled compiled = Must(model::Compile(FileBytes(folder + "/model.circle"), {}));
    CHECK(compiled.warnings.empty());
    const LoadedModel loaded(compiled.tvn);
    for (const int number : {0, 1}) {
      const auto file = [&](const char* side, size_t index) {
        return FileBytes(fmt::format("{}/case{}/{}{}.bin", folder, number, side, index));
      };
      for (size_t i = 0; i < loaded.inputs.size(); ++i) loaded.SetInput(i, file("input", i));
      loaded.Run();
      for (size_t i = 0; i < loaded.outputs.size(); ++i, ++outputs_checked) {
        const std::string type = about.at("outputs").at(i);
        CheckWithinBound(NumbersIn(loaded.Output(i), type), NumbersIn(file("output", i), type),
                         about);
      }
    }
  }
  CHECK(outputs_checked > 0);
}

TEST_CASE("A float Circle model can be read, and is refused with ONE's remedy") {
  const auto path =
      TestDataPath(GENERATE("circle/net_resnet8_i16/float.circle", "foreign/float.circle"));
  if (!path) return;
  const Bytes file = FileBytes(*path);
  CHECK_FALSE(model::ReadGraph(file).value().nodes.empty());
  CHECK_THAT(MustFail(model::Compile(file, {})).reason,
             Mentions("float32") && Mentions("one-quantize") && !Mentions("TFLiteConverter"));
}

}  // namespace
}  // namespace trinity::test
