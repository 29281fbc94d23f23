// Whole programs under the checks: each mistake with its corrected twin, and what the user is told.
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/catch.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

const std::string& ShapesFile() {
  static const TempDir folder;
  static const std::string path = [] {
    const std::string source = SourcePath("examples/shapes/model.tflite");
    REQUIRE(Triv2({"compile", source, "-o", folder / "shapes.tvn"}).status == 0);
    return folder / "shapes.tvn";
  }();
  return path;
}

Outcome Launch(Words flags, const Words& command) {
  flags.insert(flags.begin(), "run");
  flags.emplace_back("--");
  flags.insert(flags.end(), command.begin(), command.end());
  return Triv2(flags);
}

Words Mistake(const std::string& kind) { return {BuildPath("tests/mistakes"), ShapesFile(), kind}; }

Words LibraryClient(const std::string& scenario) {
  return {BuildPath("tests/library_client"), ShapesFile(), scenario};
}

// What the checks say of a program that succeeds.
std::string Checked(const Words& command) {
  if (!UsesCuse()) {
    const Outcome outcome = Launch({"--check"}, command);
    INFO(outcome.out << outcome.err);
    CHECK(outcome.status == (outcome.err.ends_with("check: no findings\n") ? 0 : 4));
    return outcome.err;
  }
  const EmulatorUnderTest emulator({"device.check=true"});
  CHECK(Run(command).status == 0);
  kill(emulator.pid(), SIGTERM);
  CHECK(emulator.daemon()->Wait().status == 0);
  return emulator.Log();
}

void CheckTwins(Words command, const std::string& kind, const std::string& detail) {
  CAPTURE(command);
  CHECK_THAT(Checked(command), Mentions("check: " + kind + " in ") && Mentions(detail) &&
                                   Mentions("What to do: ") && Mentions("check: 1 finding\n"));
  command.emplace_back("fixed");
  CHECK_THAT(Checked(command), !Mentions("What to do: "));
}

TEST_CASE("each mistake gives its finding and no other, and its correction none") {
  const auto [kind, detail] = GENERATE(table<std::string, std::string>({
      {"use-after-free", "as input 0 (1x48x48x3 "},
      {"double-free", "freed by HWMEM_DEALLOC in mistakes["},
      {"changed-in-flight", "changed input 0 (1x48x48x3 "},
      {"shared-in-flight", "where request 1, still in flight, writes output 0"},
      {"short-buffer", "only 5 bytes were asked for"},
      {"duplicate-request-id", "Two requests with the id 1"},
      {"leak", "1 buffer (6912 bytes) that nobody freed"},
  }));
  CheckTwins(Mistake(kind), kind, detail);
}

TEST_CASE("users of the library get findings in its terms, and none for its own buffers") {
  const auto [scenario, kind, detail] = GENERATE(table<std::string, std::string, std::string>({
      {"clean-while-queued", "use-after-free", "which submitNPU_request queued"},
      {"clean-before-submit", "use-after-free", "freed by cleanNPU_genericBuffers"},
      {"run-on-cleaned", "use-after-free", "at runNPU_model"},
      {"clean-twice", "double-free", "at cleanNPU_genericBuffers"},
      {"change-while-queued", "changed-in-flight", "changed input 0 of model 1"},
      {"share-output", "shared-in-flight", "has output 0"},
      {"describe-too-much", "short-buffer", "only 5 bytes"},
      {"keep-model", "leak", "ended with 1 model that"},
  }));
  CheckTwins(LibraryClient(scenario), kind, detail);
}

TEST_CASE("the library's applications pass on the posted drivers, without findings") {
  if (UsesCuse()) return;
  const std::string driver = GENERATE("v1", "v2");
  const std::string scenario =
      GENERATE("read-profile", "use-several-handles", "close-own-descriptor", "crowd", "repeat");
  const Outcome outcome =
      Launch({"--check", "--set", "device.driver=" + driver, "--set", "device.count=2"},
             LibraryClient(scenario));
  INFO(driver << ' ' << scenario << '\n' << outcome.out << outcome.err);
  CHECK(outcome.status == 0);
  // Only what the application or another process has done needs a second try.
  if (scenario != "close-own-descriptor" && scenario != "crowd") {
    CHECK(outcome.err == "triv2: check: no findings\n");
  }
}

TEST_CASE("on a posted driver the library does not try again after a reset that took no time") {
  if (UsesCuse()) return;
  const std::string driver = GENERATE("v1", "v2");
  const Outcome outcome =
      Launch({"--set", "device.driver=" + driver, "--set", "device.clock=device", "--fault",
              "RUN_INPUT:hang,nth=1", "--fault", "STAT_APPS:reset"},
             LibraryClient("meet-reset"));
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("the report lists the findings, and the command's own failure decides the status") {
  if (UsesCuse()) return;
  const TempDir folder;
  const Words flags{"--check-report", folder / "report.json"};
  const auto report = [&] { return nlohmann::json::parse(AsText(FileBytes(flags[1]))); };
  Words command{"sh", "-c", R"("$@" && exit 9)", "sh"};
  std::ranges::copy(Mistake("leak"), std::back_inserter(command));
  CHECK(Launch(flags, command).status == 9);
  const nlohmann::json findings = report().at("findings");
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].at("kind") == "leak");
  CHECK(findings[0].at("pid") > 0);
  CHECK_THAT(findings[0].at("message").get<std::string>(), Mentions("nobody freed"));

  CHECK(Launch(flags, {"true"}).status == 0);
  CHECK(report().dump() == R"({"findings":[],"version":1})");
  CHECK_THAT(Launch({"--check-report", folder / "no/report"}, {"true"}).err, Mentions("no/report"));
}

TEST_CASE("a kind can be ignored, and without checks nothing is said") {
  if (UsesCuse()) return;
  CHECK(Launch({"--check", "--check-ignore", "leak"}, Mistake("leak")).status == 0);
  CHECK(Launch({"--check-ignore", "leak"}, Mistake("double-free")).status == 4);
  CHECK_THAT(Launch({"--check-ignore", "leaks"}, {"true"}).err, Mentions("short-buffer"));
  const Outcome plain = Launch({}, Mistake("leak"));
  CHECK(plain.status == 0);
  CHECK_THAT(plain.err, !Mentions("check"));
}

TEST_CASE("the service reports a leak once its process has ended, and carries on") {
  if (!UsesCuse()) return;
  const EmulatorUnderTest emulator({"device.check=true"});
  REQUIRE(Run(Mistake("leak")).status == 0);
  CHECK(Eventually([&] { return emulator.Log().find("check: 1 finding") != std::string::npos; }));
}

}  // namespace
}  // namespace trinity::test
