#pragma once

#include <sys/types.h>

#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace trinity {

inline constexpr int kFirstInheritedFd = 3;

// Starts a program of ours, in a process group of its own so that a terminal's signals spare it.
// `inherited` become its descriptors from kFirstInheritedFd up, and it gets no others but the
// standard streams. Without `share_streams`, its input is /dev/null and its output goes to standard
// error.
Result<pid_t> Spawn(const std::string& path, const std::vector<std::string>& command,
                    std::span<const int> inherited, bool share_streams);

// "exited with status 3", or "died of signal 9 (Killed)".
std::string DescribeEnd(int wait_status);

}  // namespace trinity
