#pragma once

#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// A text of /proc that is kept open, since opening it takes longer than reading it. The kernel
// writes it afresh for each read from the start.
class ProcFile {
 public:
  // Opens `path` unless that is the one that is open, and still names a live process.
  Result<std::string> Read(const std::string& path);

 private:
  std::string path_;
  UniqueFd fd_;
};

// What follows "KEY:" on a line of such a text, without the space before it; empty if there is no
// such line.
std::string_view ProcField(std::string_view text, std::string_view key);

// The last of the numbers there; 0 if there is none.
uint64_t ProcNumber(std::string_view text, std::string_view key, int base = 10);

}  // namespace trinity
