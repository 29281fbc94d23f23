// The programs that package_test.cc built against the installed library, on each transport.
#include <filesystem>

#include "base/folder_share.h"
#include "tests/support/catch.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kClassify = TRINITY_CLIENTS_DIR "/classify";
constexpr const char* kCheckModel = TRINITY_CLIENTS_DIR "/check_model";

Outcome RunUnder(Words prefix, const Words& command) {
  prefix.insert(prefix.end(), command.begin(), command.end());
  return Run(prefix);
}

std::string Succeed(const Words& prefix, const Words& command) {
  const Outcome outcome = RunUnder(prefix, command);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

std::string Compiled(const EmulatorUnderTest& emulator, const std::string& tflite) {
  std::string tvn = emulator.dir() + "/model.tvn";
  REQUIRE(Triv2({"compile", tflite, "-o", tvn}).status == 0);
  return tvn;
}

// check_model on the example network, with these variables set.
Outcome CheckShapes(const EmulatorUnderTest& emulator, const Words& variables) {
  const std::string shapes = SourcePath("examples/shapes/");
  Words command = variables;
  command.insert(command.end(),
                 {kCheckModel, Compiled(emulator, shapes + "model.tflite"),
                  shapes + "cases/star/input0.bin", shapes + "cases/star/output0.bin"});
  return RunUnder({"env"}, command);
}

TEST_CASE("C and C++ programs get mobilenet's expected outputs, also while they are traced") {
  ON_EMULATOR("device.timeout_scale=200");
  const auto folder = TestDataPath("models/mobilenet_v2_224");
  if (!folder) return;
  const std::string model = Compiled(emulator, *folder + "/model.tflite");
  const std::string trace = emulator.dir() + "/trace";
  // LeakSanitizer does not work under a tracer.
  const Words traced{"env", "ASAN_OPTIONS=detect_leaks=0", "strace", "-f", "-o", trace};
  for (const Words& prefix : {Words(), traced}) {
    CHECK_THAT(Succeed(prefix, {kClassify, model, *folder + "/case0/input0.bin"}),
               Mentions("class 951,"));
    CHECK_THAT(Succeed(prefix, {kCheckModel, model, *folder + "/case1/input0.bin",
                                *folder + "/case1/output0.bin"}),
               Mentions("1 of 1 devices"));
  }
  // The service cannot hand a descriptor to a traced program, so the library made its own.
  const bool imported = AsText(FileBytes(trace)).find("memfd_create") != std::string_view::npos;
  CHECK(imported == UsesCuse());
}

TEST_CASE("The library obeys its variables, and names a bad one") {
  ON_EMULATOR("device.timeout_scale=200");
  CHECK(CheckShapes(emulator, {"NE_LOG_LEVEL=info"}).status == 0);
  const Outcome refused = CheckShapes(emulator, {"NE_LOG_LEVEL=loud"});
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, Mentions("NE_LOG_LEVEL is \"loud\""));

  CHECK(CheckShapes(emulator, {"NE_LOG_LEVEL=info", "NE_LOG_DIR=" + emulator.dir()}).err.empty());
  CHECK(access((emulator.dir() + "/npu-engine.log").c_str(), F_OK) == 0);
}

TEST_CASE("A profile's file goes to the application's NE_PREFIX_PROFILE, not just the device's") {
  ON_EMULATOR("device.timeout_scale=200");
  const TempDir mine;
  Succeed({"env", "NE_PREFIX_PROFILE=" + mine.path()},
          {kClassify, Compiled(emulator, SourcePath("examples/shapes/model.tflite")),
           SourcePath("examples/shapes/cases/star/input0.bin")});
  CHECK_FALSE(FileBytes(mine / "ne_profile.1.rec").empty());
}

TEST_CASE("An application leaves alone the profiles of another that is using the folder") {
  ON_EMULATOR("device.timeout_scale=200");
  const TempDir shared;
  FolderShare other;
  REQUIRE(other.TagIn(shared.path()).empty());
  shared.Write("ne_profile.1.rec", "theirs");
  Succeed({"env", "NE_PREFIX_PROFILE=" + shared.path()},
          {kClassify, Compiled(emulator, SourcePath("examples/shapes/model.tflite")),
           SourcePath("examples/shapes/cases/star/input0.bin")});
  CHECK(AsText(FileBytes(shared / "ne_profile.1.rec")) == "theirs");
  CHECK(std::distance(std::filesystem::directory_iterator(shared.path()), {}) == 2);
}

TEST_CASE("The whole API behaves the same on this transport") {
  ON_EMULATOR("device.count=2", "device.tops=2,8", "device.timeout_scale=10");
  CHECK_THAT(Succeed({}, {BuildPath("tests/host_test")}), Mentions("All tests passed"));
}

}  // namespace
}  // namespace trinity::test
