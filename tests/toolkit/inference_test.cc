#include "toolkit/inference.h"

#include "tests/support/catch.h"
#include "tests/support/test_data.h"
#include "toolkit/emulator.h"
#include "toolkit/model_file.h"
#include "toolkit/request_profile.h"

namespace trinity::test {
namespace {

TEST_CASE("Emulators that share a profile folder each read their own profile") {
  const TempDir dir;
  const std::string path = SourcePath("examples/shapes/model.tflite");
  const Bytes tvn = toolkit::ToTvn(path, FileBytes(path), {}).value().tvn;
  std::vector<toolkit::Emulator> emulators;
  std::vector<toolkit::Inference> inferences;
  for (const char* tops : {"device.tops=8", "device.tops=2"}) {
    const Settings settings = Must(LoadSettings({"", {tops, "main.prefix_profile=" + dir.path()}}));
    const auto& emulator = emulators.emplace_back(Must(toolkit::Emulator::Embed(settings)));
    inferences.push_back(Must(toolkit::Inference::Prepare(Must(emulator.Open(0)), tvn, {})));
    Must(inferences.back().Run());
    REQUIRE(inferences.back().req_id() == 1);
  }
  const auto cycles = [&](size_t i) {
    return Must(toolkit::ProfileOfRequest(inferences[i].node(), 1)).total_cycles;
  };
  CHECK(cycles(0) < cycles(1));
}

}  // namespace
}  // namespace trinity::test
