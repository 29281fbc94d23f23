// The time by which one device's requests time out, and which its statistics show.
//
// With device.clock=device it stands still while the host computes, and then moves on by what the
// chip is estimated to take. So a request that comes during a run counts as having come at its
// start, and nothing depends on the host's speed. While nothing runs, it keeps the host's pace.
#pragma once

#include <algorithm>
#include <optional>

#include "base/timers.h"

namespace trinity::emul {

class DeviceClock {
 public:
  DeviceClock(const Timers& host, bool counts_estimates)
      : host_(host), counts_estimates_(counts_estimates) {}

  bool counts_estimates() const { return counts_estimates_; }
  bool is_held() const { return held_.has_value(); }

  Clock::time_point Now() const { return held_ ? *held_ : host_.Now() + lead_; }

  // This does nothing to the host's clock.
  void Hold() {
    if (counts_estimates_) held_ = Now();
  }

  // For a clock that is held. It never goes back.
  void MoveTo(Clock::time_point time) { held_ = std::max(Now(), time); }

  void Release() {
    if (held_) lead_ = *std::exchange(held_, std::nullopt) - host_.Now();
  }

 private:
  const Timers& host_;
  const bool counts_estimates_;
  std::optional<Clock::time_point> held_;
  Clock::duration lead_{};
};

}  // namespace trinity::emul
