#include "tests/support/test_data.h"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

bool skipped = false;

}  // namespace

std::string SourcePath(const std::string& relative) { return TRINITY_SOURCE_DIR "/" + relative; }
std::string BuildPath(const std::string& relative) { return TRINITY_BUILD_DIR "/" + relative; }

void Skip(const std::string& remedy) {
  if (getenv("CI") != nullptr) FAIL("CI may skip nothing: " << remedy);
  fmt::print(stderr, "SKIPPED: {}\n", remedy);
  skipped = true;
}

bool AnythingSkipped() { return skipped; }

std::optional<std::string> TestDataPath(const std::string& relative) {
  const char* root = getenv("TRIV2_TEST_DATA");
  if (root != nullptr && std::filesystem::exists(root + ("/" + relative))) {
    return root + ("/" + relative);
  }
  UNSCOPED_INFO("The test data lack " << relative);
  Skip("set TRIV2_TEST_DATA to the folder of test data that docs/development.md describes");
  return std::nullopt;
}

Bytes FileBytes(const std::string& path) { return Must(ReadFile(path, uint64_t{1} << 30)); }

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "triv2-test-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
  REQUIRE(chmod(path_.c_str(), 0755) == 0);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Write(const std::string& name, std::string_view contents) const {
  Must(WriteFile(*this / name, TextBytes(contents)));
  return *this / name;
}

}  // namespace trinity::test
