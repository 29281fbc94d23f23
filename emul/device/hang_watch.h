// On the chip's clock no timeout counts the host's time, so none would end a back end that hangs.
#pragma once

#include <chrono>
#include <functional>

#include "base/timers.h"
#include "emul/runner.h"

namespace trinity::emul {

class HangWatch {
 public:
  HangWatch(Timers& timers, const Runner& runner, std::chrono::milliseconds limit,
            std::function<void()> on_hang)
      : timers_(timers), runner_(runner), limit_(limit), on_hang_(std::move(on_hang)) {}

  // Until Stop, calls `on_hang` if the runner's run shows no progress for `limit`.
  void Start() { LookLater({}, 0); }
  void Stop() { next_look_ = {}; }

 private:
  void LookLater(std::chrono::nanoseconds processor_time, uint32_t idle_looks);

  Timers& timers_;
  const Runner& runner_;
  const std::chrono::milliseconds limit_;
  const std::function<void()> on_hang_;
  Cleanup next_look_;
};

}  // namespace trinity::emul
