#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// A text of /proc that is kept open for one thread and name, since opening it takes longer than
// reading it. The kernel writes it afresh for each read from the start.
class ProcFile {
 public:
  // /proc/TID/NAME, or /proc/TID/NAME/NUMBER. It is opened unless it is the one that is open, and
  // that still names a live thread. The text lasts until the next call.
  Result<std::string_view> Read(pid_t tid, std::string_view name,
                                std::optional<int> number = std::nullopt);

 private:
  Result<std::string_view> ReadFromStart();

  std::optional<int> number_;
  UniqueFd fd_;
  std::string room_;
};

// What follows "KEY:" on a line of such a text, without the space before it; empty if there is no
// such line.
std::string_view ProcField(std::string_view text, std::string_view key);

// The last of the numbers there; 0 if there is none.
uint64_t ProcNumber(std::string_view text, std::string_view key, int base = 10);

}  // namespace trinity
