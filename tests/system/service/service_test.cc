#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/text.h"
#include "emul/settings.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/system/end_to_end/raw_infer.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

std::string OutputOf(const Words& command) {
  const Outcome outcome = Run(command);
  INFO(outcome.out << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

// Skips unless the program is there.
bool Have(const std::string& program, const std::string& package) {
  const bool found = Run({"sh", "-c", "command -v " + program}).status == 0;
  if (!found) Skip("install " + package);
  return found;
}

std::string FileText(const std::string& path) { return std::string(AsText(FileBytes(path))); }

Words Split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

void Install(const TempDir& prefix) {
  OutputOf({CMAKE_PROGRAM, "--install", BuildPath(""), "--prefix", prefix.path()});
}

TEST_CASE("the settings file shows every setting with its default") {
  const std::string shipped = SourcePath("systemd/trinity-cuse.ini");
  std::string uncommented;
  for (const std::string& line : Split(FileText(shipped), '\n')) {
    const bool is_setting = line.starts_with('#') && !line.starts_with("# ");
    uncommented += line.substr(is_setting ? 1 : 0) + "\n";
  }
  const TempDir folder;

  const Settings shown = Must(LoadSettings({folder.Write("all.ini", uncommented)}));

  const Words defaults = AsAssignments(Must(LoadSettings()));
  CHECK(AsAssignments(shown) == defaults);
  CHECK(shown.given.size() == defaults.size());
  CHECK(Must(LoadSettings({shipped})).given.empty());
}

TEST_CASE("the unit names the files of its own prefix, and its exposure is at most 2.5") {
  if (!Have("systemd-analyze", "systemd")) return;
  const TempDir prefix;
  Install(prefix);
  const std::string unit = prefix / "lib/systemd/system/trinity-cuse.service";

  CHECK_THAT(FileText(unit),
             Mentions(fmt::format(R"(ExecStart="{}" --config "{}")", prefix / "bin/trinity-cuse",
                                  prefix / "etc/trinity-cuse/trinity-cuse.ini")));
  // The threshold is in tenths.
  OutputOf({"systemd-analyze", "security", "--offline=true", "--threshold=25", unit});
}

TEST_CASE("installing again keeps the edited settings") {
  const TempDir prefix;
  Install(prefix);
  const std::string settings = prefix.Write("etc/trinity-cuse/trinity-cuse.ini", "# mine\n");

  Install(prefix);

  CHECK(FileText(settings) == "# mine\n");
}

// The lines of a --help text from a heading up to the next blank line.
Words ListedUnder(const std::string& heading, const std::string& help) {
  const Words lines = Split(help, '\n');
  auto line = std::ranges::find(lines, heading, Lowercase);
  REQUIRE(line != lines.end());
  Words names;
  for (++line; line != lines.end() && !line->empty(); ++line) {
    if (line->starts_with("  ") && (*line)[2] != ' ') names.push_back(Split(*line, ' ')[2]);
  }
  return names;
}

void CheckOptionsAreIn(std::string manual, const std::string& help) {
  std::erase(manual, '\\');
  for (const std::string& spellings : ListedUnder("options:", help)) {
    if (spellings.starts_with("-h")) continue;
    for (const std::string& option : Split(spellings, ',')) CHECK_THAT(manual, Mentions(option));
  }
}

TEST_CASE("the manual pages cover every subcommand and option") {
  CheckOptionsAreIn(FileText(SourcePath("packaging/trinity-cuse.8")),
                    OutputOf({BuildPath("bin/trinity-cuse"), "--help"}));

  const std::string manual = FileText(SourcePath("packaging/triv2.1"));
  const Words subcommands = ListedUnder("subcommands:", Triv2({"--help"}).out);
  REQUIRE_FALSE(subcommands.empty());
  for (const std::string& name : subcommands) {
    CAPTURE(name);
    const size_t start = manual.find("\n.SS " + name + "\n");
    REQUIRE(start != std::string::npos);
    CheckOptionsAreIn(manual.substr(start, manual.find("\n.S", start + 1) - start),
                      Triv2({name, "--help"}).out);
  }
}

TEST_CASE("doctor knows when it runs under the launcher") {
  const std::string triv2 = BuildPath("bin/triv2");

  CHECK_THAT(OutputOf({triv2, "doctor"}), Mentions("launcher  works"));
  CHECK_THAT(OutputOf({triv2, "run", "--", triv2, "doctor", "--json"}),
             Mentions(R"("remedy": "run `triv2 doctor` outside it")"));
}

TEST_CASE("doctor notices that the worker program is missing") {
  const TempDir folder;
  std::filesystem::copy_file(BuildPath("bin/triv2"), folder / "triv2");

  CHECK_THAT(Run({folder / "triv2", "doctor"}).out,
             Mentions("launcher  does not work: the installation is incomplete"));
}

TEST_CASE("the package installs, serves, recovers and goes, under real systemd and udev") {
  const TempDir folder;
  const auto client = BuildRawInfer(folder);
  if (!client || !Have("dpkg-shlibdeps", "dpkg-dev")) return;
  OutputOf({CPACK_PROGRAM, "--config", BuildPath("CPackConfig.cmake"), "-B", folder.path(), "-D",
            "CPACK_DEBIAN_FILE_NAME=package.deb"});

  const Outcome outcome = Run({SourcePath("scripts/in-guest"), "--systemd",
                               SourcePath("tests/system/service/installed_service.sh"),
                               folder / "package.deb", *client, BuildPath(""), SourcePath("")});

  constexpr int kNoGuestStatus = 77;
  if (outcome.status == kNoGuestStatus) return Skip(outcome.err);
  INFO(outcome.out << outcome.err);
  CHECK(outcome.status == 0);
}

}  // namespace
}  // namespace trinity::test
