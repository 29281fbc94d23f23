#include "tests/compiler/stored_cases.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "tests/emul/sim/loaded_model.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

std::vector<StoredCase> ReadAtLeast(size_t count, const std::string& path) {
  std::vector<StoredCase> cases = Must(ReadCases(path));
  REQUIRE(cases.size() >= count);
  return cases;
}

bool AreNearFloats(ByteView actual, ByteView expected) {
  const auto are_near = [](float a, float e) {
    if (!std::isfinite(e)) return a == e || (std::isnan(a) && std::isnan(e));
    return std::abs(a - e) <= 1e-6 * (1 + std::abs(e));
  };
  return std::ranges::equal(ElementsOf<float>(actual), ElementsOf<float>(expected), are_near);
}

}  // namespace

const std::vector<StoredCase>& OperatorCases() {
  const char* path = std::getenv("TRIV2_OPERATOR_CASES");
  static const auto cases =
      ReadAtLeast(700, path != nullptr ? path : SourcePath("tests/compiler/fixtures/operators.gz"));
  return cases;
}

const std::vector<StoredCase>& NetworkCases() {
  static const auto cases = ReadAtLeast(40, SourcePath("tests/compiler/fixtures/networks.gz"));
  return cases;
}

model::Compiled CompileCase(const StoredCase& stored, model::CompileOptions options) {
  for (const StoredValues& input : stored.inputs) {
    options.input_shapes.emplace_back(input.shape.begin(), input.shape.end());
  }
  return Must(model::Compile(stored.tflite, options));
}

std::string DifferenceFrom(const StoredCase& stored, size_t output, ByteView actual) {
  const StoredValues& expected = stored.outputs.at(output);
  const bool is_computed_float = stored.has_floats && expected.type == "float32";
  if (is_computed_float && AreNearFloats(actual, expected.bytes)) return kSame;
  return Difference(actual, expected.bytes);
}

}  // namespace trinity::test
