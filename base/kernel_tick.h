#pragma once

#include <ctime>

namespace trinity {

// The kernel's latest tick, which lasts from 1 to 10 ms. It is much quicker to read than the clock,
// and enough to tell that something happened just now.
struct KernelTick {
  time_t seconds = 0;
  long nanoseconds = 0;

  static KernelTick Now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return {time.tv_sec, time.tv_nsec};
  }

  bool operator==(const KernelTick&) const = default;
};

}  // namespace trinity
