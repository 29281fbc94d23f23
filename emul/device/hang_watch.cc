#include "emul/device/hang_watch.h"

namespace trinity::emul {

// It counts looks and not time, so that a device that was stopped in a debugger sees no hang.
void HangWatch::LookLater(std::chrono::nanoseconds processor_time, uint32_t idle_looks) {
  constexpr uint32_t kLooks = 10;
  if (idle_looks == kLooks) return on_hang_();
  next_look_ = timers_.After(limit_ / kLooks, [=, this] {
    const std::chrono::nanoseconds now = runner_.Observe().processor_time;
    const bool has_worked = std::chrono::abs(now - processor_time) > std::chrono::milliseconds(1);
    if (has_worked) return LookLater(now, 0);
    LookLater(processor_time, idle_looks + 1);
  });
}

}  // namespace trinity::emul
