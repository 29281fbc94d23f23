#pragma once

#include <chrono>
#include <functional>

#include "base/cleanup.h"

namespace trinity {

using Clock = std::chrono::steady_clock;

// A clock that can call back. The event loop is the real one.
class Timers {
 public:
  virtual ~Timers() = default;

  virtual Clock::time_point Now() const = 0;
  virtual Cleanup After(Clock::duration delay, std::function<void()> callback) = 0;
};

}  // namespace trinity
