#pragma once

#include <cstdint>
#include <ctime>

namespace trinity::profile {

// The clock that samples, events and traces share, across processes.
inline uint64_t MonotonicNs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

}  // namespace trinity::profile
