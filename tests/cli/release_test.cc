#include <filesystem>

#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

TEST_CASE("--version gives the release and a commit of this checkout") {
  const std::string start = "triv2 " TRINITY_RELEASE " (commit ";
  const std::string text = Triv2({"--version"}).out;
  REQUIRE(text.starts_with(start));
  // An unpacked archive has no history to compare with.
  if (!std::filesystem::exists(SourcePath(".git"))) return;
  const std::string commit = text.substr(start.size(), text.find_first_of("-)") - start.size());
  CHECK(Run({"git", "-C", SourcePath(""), "cat-file", "-t", commit}).out == "commit\n");
}

}  // namespace
}  // namespace trinity::test
