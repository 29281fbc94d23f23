#include "tests/system/end_to_end/raw_infer.h"

#include "tests/support/catch.h"
#include "tests/support/process.h"

namespace trinity::test {

std::optional<std::string> BuildRawInfer(const TempDir& folder) {
  const auto source = TestDataPath("clients/raw_infer.c");
  if (!source) return std::nullopt;
  const Outcome built = Run({"gcc", "-O2", "-static", *source, "-o", folder / "raw_infer"});
  INFO(built.err);
  REQUIRE(built.status == 0);
  return folder / "raw_infer";
}

}  // namespace trinity::test
