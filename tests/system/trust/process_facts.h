#pragma once

#include <fmt/format.h>
#include <sys/types.h>
#include <unistd.h>

#include <filesystem>

namespace trinity::test {

// Ends the test program if it lasts for two minutes. No assertion could
// report a child that cannot die, since unwinding waits for it too.
class Watchdog {
 public:
  Watchdog() { alarm(120); }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { alarm(0); }
};

inline ptrdiff_t CountEntries(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

inline ptrdiff_t CountDescriptors(pid_t pid) {
  return CountEntries(fmt::format("/proc/{}/fd", pid));
}

}  // namespace trinity::test
