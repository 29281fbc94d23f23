// Whole programs under the checks: each mistake with its corrected twin, and what the user is told.
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

// It ends a user of the library at an overrun, before the checks see that.
#ifdef TRINITY_ADDRESS_SANITIZED
constexpr bool kHasAddressSanitizer = true;
#else
constexpr bool kHasAddressSanitizer = false;
#endif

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

Words LibraryMistake(const std::string& kind) {
  return {BuildPath("tests/library_mistakes"), ShapesFile(), kind};
}

Words Under(Words prefix, const Words& command) {
  prefix.insert(prefix.end(), command.begin(), command.end());
  return prefix;
}

bool HasUserfaultfd() {
  return static_cast<bool>(UniqueFd(static_cast<int>(syscall(SYS_userfaultfd, 0))));
}

// Without CAP_SYS_PTRACE, the library sees most touches only afterwards.
Words AsOrdinaryUser(const Words& command) {
  if (geteuid() != 0) return command;
  return Under({"setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"}, command);
}

// The number of the line in an example that has the comment.
int LineOf(const std::string& example, const std::string& comment) {
  std::ifstream source(SourcePath("examples/mistakes/" + example));
  std::string line;
  for (int number = 1; std::getline(source, line); ++number) {
    if (line.ends_with("/* " + comment + " */")) return number;
  }
  return 0;
}

nlohmann::json ReportOn(const Words& command, const std::string& name = "report.json") {
  const TempDir folder;
  const Outcome outcome = Launch({"--check-report", folder / name}, command);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 4);
  return nlohmann::json::parse(AsText(FileBytes(folder / name)));
}

nlohmann::json OnlyFindingOf(const Words& command) {
  const nlohmann::json findings = ReportOn(command).at("findings");
  REQUIRE(findings.size() == 1);
  return findings[0];
}

// The lines of the stack that are in the example, innermost first.
std::vector<int> LinesIn(const std::string& example, const nlohmann::json& stack) {
  std::vector<int> lines;
  for (const nlohmann::json& frame : stack) {
    if (frame.at("file") == SourcePath("examples/mistakes/" + example)) {
      lines.push_back(frame.at("line"));
    }
  }
  return lines;
}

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
      {"unwritten-input", "which nothing has written"},
      {"overrun", "wrote 1 byte past the 6912 bytes"},
  }));
  CheckTwins(Mistake(kind), kind, detail);
  if (UsesCuse()) return;
  const int own_line = LineOf("mistakes.c", "finding: " + kind);
  CHECK_THAT(LinesIn("mistakes.c", OnlyFindingOf(Mistake(kind)).at("stack")),
             Catch::Matchers::VectorContains(
                 own_line != 0 ? own_line : LineOf("mistakes.c", "finding: in flight")));
}

TEST_CASE("each mistake with the library leads to its line, and its correction gives nothing") {
  const auto [kind, detail] = GENERATE(table<std::string, std::string>({
      {"early-read", "before request 1 had ended"},
      {"failed-output-read", "but request 1 failed"},
      {"unwritten-input", "input 0 in bytes 0 to 6911"},
      {"overrun", "wrote 1280 bytes past the 6912"},
      {"ignored-output", "num_buffers is 0 and not 1"},
      {"saturated-input", "lie outside the input's range"},
      {"use-after-free", "that cleanNPU_genericBuffers has freed"},
      {"leak", "1 profile that nobody released"},
  }));
  if (kHasAddressSanitizer && kind == "overrun") return;
  CheckTwins(LibraryMistake(kind), kind, detail);
  if (UsesCuse()) return;
  const std::string example = "library_mistakes.c";
  for (const Words& command : {LibraryMistake(kind), AsOrdinaryUser(LibraryMistake(kind))}) {
    const nlohmann::json finding = OnlyFindingOf(command);
    CAPTURE(command, finding);
    const bool is_afterwards = finding.at("message").get<std::string>().starts_with("After");
    CHECK_FALSE((is_afterwards && command == LibraryMistake(kind) && HasUserfaultfd()));
    CHECK(finding.at("kind") == kind);
    CHECK(LinesIn(example, finding.at("stack")).at(0) ==
          LineOf(example, (is_afterwards ? "before: " : "finding: ") + kind));
  }
}

TEST_CASE("correct programs give no finding, whichever way their touches are seen") {
  const std::string scenario =
      GENERATE("use-system-calls", "read-in-time", "clear-failed-output", "read-beside-output",
               "handle-own-fault", "put-profile-last", "poll-for-profile");
  CAPTURE(scenario);
  CHECK_THAT(Checked(LibraryClient(scenario)), !Mentions("What to do: "));
  if (UsesCuse()) return;
  CHECK_THAT(Checked(AsOrdinaryUser(LibraryClient(scenario))), !Mentions("What to do: "));
}

TEST_CASE("a finding's history has stacks, and a stripped program gives modules and offsets") {
  if (UsesCuse()) return;
  const nlohmann::json finding = OnlyFindingOf(LibraryMistake("early-read"));
  CHECK(LinesIn("library_mistakes.c", finding.at("history_stacks").back()).at(0) ==
        LineOf("library_mistakes.c", "before: early-read"));

  const TempDir folder;
  Words command = GENERATE(Mistake("leak"), LibraryMistake("leak"));
  const nlohmann::json whole = OnlyFindingOf(command).at("stack").at(0);
  REQUIRE(Run({"strip", command[0], "-o", folder / "stripped"}).status == 0);
  command[0] = folder / "stripped";
  const nlohmann::json frame =
      OnlyFindingOf(Under({"env", "LD_LIBRARY_PATH=" + BuildPath("lib")}, command))
          .at("stack")
          .at(0);
  CHECK(frame.at("module") == command[0]);
  CHECK(frame.at("offset") == whole.at("offset"));
  CHECK((frame.at("function").is_null() && frame.at("line").is_null()));
}

TEST_CASE("a SARIF report marks the line") {
  if (UsesCuse()) return;
  const nlohmann::json report = ReportOn(LibraryMistake("unwritten-input"), "report.sarif");
  CHECK(report.at("version") == "2.1.0");
  const nlohmann::json& result = report.at("runs").at(0).at("results").at(0);
  CHECK(result.at("ruleId") == "unwritten-input");
  const nlohmann::json& place = result.at("locations").at(0).at("physicalLocation");
  CHECK(place.at("artifactLocation").at("uri").get<std::string>().ends_with("library_mistakes.c"));
  CHECK(place.at("region").at("startLine") ==
        LineOf("library_mistakes.c", "finding: unwritten-input"));
}

TEST_CASE("--check-trap stops the thread where gdb shows the line") {
  if (UsesCuse() || Run({"sh", "-c", "command -v gdb"}).status != 0) return;
  const Outcome outcome = Launch(
      {"--check-trap"}, Under({"gdb", "-nx", "-batch", "-iex", "set debug-file-directory /nowhere",
                               "-ex", "run", "-ex", "bt", "--args"},
                              LibraryMistake("unwritten-input")));
  CHECK_THAT(outcome.out, Mentions("SIGTRAP") && Mentions(" in unwritten_input"));
  CHECK_THAT(outcome.err, Mentions("check: 1 finding\n"));
}

#ifndef TRINITY_SANITIZED
TEST_CASE("AddressSanitizer and valgrind catch an overrun of a device buffer") {
  if (UsesCuse()) return;
  const std::string runtime(Trim(Run({"gcc", "-print-file-name=libasan.so"}).out));
  const auto [tool, complaint] = GENERATE_REF(table<Words, std::string>({
      {{"env", "LD_PRELOAD=" + runtime}, "use-after-poison"},
      {{"valgrind", "-q", "--read-inline-info=no", "--error-exitcode=9"},
       "after a block of size 6,912"},
  }));
  if (Run(Under(tool, {"true"})).status != 0) return;
  CHECK_THAT(Launch({}, Under(tool, LibraryMistake("overrun"))).err, Mentions(complaint));
  Words correct = Under(tool, LibraryMistake("early-read"));
  correct.emplace_back("fixed");
  CHECK(Launch({"--check"}, correct).err == "triv2: check: no findings\n");
}
#endif

TEST_CASE("users of the library get findings in its terms, and none for its own buffers") {
  const auto [scenario, kind, detail] = GENERATE(table<std::string, std::string, std::string>({
      {"clean-while-queued", "use-after-free", "which submitNPU_request queued"},
      {"clean-before-submit", "use-after-free", "freed by cleanNPU_genericBuffers"},
      {"run-on-cleaned", "use-after-free", "at runNPU_model"},
      {"clean-twice", "double-free", "at cleanNPU_genericBuffers"},
      {"change-while-queued", "changed-in-flight", "changed input 0 in bytes"},
      {"share-output", "shared-in-flight", "writes output 0 in bytes"},
      {"share-ordinary-output", "shared-in-flight", "writes output 0 in the 6 bytes at"},
      {"submit-while-held", "use-after-free", "in a buffer that has been cleaned"},
      {"write-out-early", "early-read", "before request 1 had ended"},
      {"write-past-last-page", "overrun", " past the "},
      {"describe-too-much", "short-buffer", "only 5 bytes"},
      {"keep-model", "leak", "ended with 1 model that"},
  }));
  if (kHasAddressSanitizer && kind == "overrun") return;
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
