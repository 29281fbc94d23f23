// CLOCK_MONOTONIC, which samples, events and traces share across processes.
#pragma once

#include <chrono>
#include <cstdint>

namespace trinity::profile {

inline uint64_t ToNs(std::chrono::steady_clock::time_point time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

inline uint64_t MonotonicNs() { return ToNs(std::chrono::steady_clock::now()); }

}  // namespace trinity::profile
