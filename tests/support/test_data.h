// Where tests find their files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace trinity::test {

std::string SourcePath(const std::string& relative);
std::string BuildPath(const std::string& relative);

// Fails the test if the variable CI is set. Elsewhere it prints `remedy`, and CTest reports the
// program as skipped.
void Skip(const std::string& remedy);
bool AnythingSkipped();

// A path under the folder of public models and clients that TRIV2_TEST_DATA names. If that is
// missing it calls Skip, and the test should return.
std::optional<std::string> TestDataPath(const std::string& relative);

// The contents of a file that must exist.
Bytes FileBytes(const std::string& path);

// A fresh folder that every user may enter, removed with all that is in it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Creates a file in the folder, and returns its path.
  std::string Write(const std::string& name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace trinity::test
