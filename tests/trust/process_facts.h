#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <filesystem>

namespace trinity::test {

inline ptrdiff_t CountEntries(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

inline ptrdiff_t CountDescriptors(pid_t pid) {
  return CountEntries(fmt::format("/proc/{}/fd", pid));
}

}  // namespace trinity::test
