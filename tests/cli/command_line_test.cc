// Slips of the hand cost no file, and the message names the word at fault.
#include <filesystem>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

const std::string kExample = SourcePath("examples/shapes/");

TEST_CASE("An option that is taken for a flag does not overwrite the next word's file") {
  const TempDir dir;
  const auto copy = [&](const std::string& source) {
    const std::string path = dir / std::filesystem::path(source).filename();
    std::filesystem::copy_file(source, path);
    return path;
  };
  const std::string model = kExample + "model.tflite";
  // The file at stake comes after the first words, and before the second.
  const auto [before, source, after] = GENERATE_REF(table<Words, std::string, Words>({
      {{"run", "--trace"}, "/bin/true", {"input.bin"}},
      {{"run", "--trace"}, SourcePath("scripts/demo"), {"input.bin"}},
      {{"profile", model, "--html"}, kExample + "samples/star.png", {}},
      {{"profile", "--trace"}, model, {"input.bin"}},
      {{"profile", model, "--save"}, model, {}},
      {{"run", "--trace"}, SourcePath("python/pytest_triv2.py"), {"true"}},
      {{"run", "--check-report"}, kExample + "labels.txt", {"true"}},
      {{"profile", model, "--html"}, SourcePath("README.md"), {}},
      {{"profile", model, "--save"}, kExample + "labels.txt", {}},
      {{"compile", model, "-o"}, kExample + "labels.txt", {}},
      {{"compile", model, "-o"}, model, {}},
  }));
  Words command = before;
  const std::string path = command.emplace_back(copy(source));
  command.insert(command.end(), after.begin(), after.end());

  const Outcome outcome = Triv2(command);

  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("would overwrite " + path));
  CHECK(FileBytes(path) == FileBytes(source));
}

TEST_CASE("An output replaces an earlier one of its kind, but no other file of the command") {
  const TempDir dir;
  const Words profile{
      "profile", kExample + "model.tflite", "--save", dir / "a", "--html", dir / "b", "--trace",
      dir / "c"};
  CHECK(Triv2(profile).status == 0);
  CHECK(Triv2(profile).status == 0);
  for (const char* report : {"d", "d", "e.sarif", "e.sarif"}) {
    CHECK(Triv2({"run", "--trace", dir / "c", "--check-report", dir / report, "true"}).status == 0);
  }
  CHECK(Triv2({"profile", dir / "a", "--trace", dir / "d"}).status == 1);
  CHECK_THAT(Triv2({"profile", dir / "a", "--html", dir / "new", "--trace", dir / "./new"}).err,
             Mentions("which this command uses too"));
  const std::string settings = dir.Write("my.ini", "[device]\n");
  CHECK_THAT(Triv2({"run", "--config", settings, "--trace", settings, "--", "true"}).err,
             Mentions("which this command uses too"));
}

TEST_CASE("A write that fails leaves the earlier file as it was") {
  const TempDir dir;
  const std::string target = dir.Write("model.tvn", "earlier");
  const Outcome outcome =
      Run({"sh", "-c", R"(ulimit -f 8; trap '' XFSZ; exec "$0" compile "$1" -o "$2")",
           BuildPath("bin/triv2"), kExample + "model.tflite", target});
  CHECK_THAT(outcome.err, Mentions("model.tvn: cannot write: File too large"));
  CHECK(AsText(FileBytes(target)) == "earlier");
  CHECK(std::distance(std::filesystem::directory_iterator(dir.path()), {}) == 1);
}

TEST_CASE("What follows the command of `triv2 run` is the command's, also without --") {
  CHECK(Triv2({"run", "echo", "a", "--trace", "b", "--help", "--", "status"}).out ==
        "a --trace b --help -- status\n");
}

TEST_CASE("A wrong command line names the word at fault") {
  const auto [command, complaint] = GENERATE(table<Words, std::string>({
      {{"rnu", "--", "true"}, "no subcommand \"rnu\""},
      {{"run", "--falt", "x", "--", "true"}, "--falt"},
      {{"run", "--record", "--", "true"}, "--record: its value is missing"},
      {{"profile", "a.rec", "--max-cycles", "-1"}, "--max-cycles: \"-1\" is not a whole number"},
  }));
  const Outcome outcome = Triv2(command);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, Mentions(complaint));
}

TEST_CASE("A leading zero does not make a number octal") {
  CHECK_THAT(Triv2({"profile", kExample + "model.tflite", "--max-cycles", "0100"}).err,
             Mentions("over the budget of 100\n"));
}

}  // namespace
}  // namespace trinity::test
