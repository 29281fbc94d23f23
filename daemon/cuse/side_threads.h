#pragma once

#include "base/event_loop.h"

namespace trinity::cuse {

// Threads for what a caller could make wait for ever: tracing it, touching its memory, closing its
// files. Each job gets a thread of its own, so a stuck one holds up nobody else.
class SideThreads {
 public:
  explicit SideThreads(EventLoop& loop) : loop_(loop) {}

  // Runs `job` on a new thread and then `then` on the loop, where both are also destroyed. If there
  // is no thread to be had, `then` runs alone.
  void Start(std::function<void()> job, std::function<void()> then);

  // From a job: runs `step` on the loop and waits for it.
  Status AskLoop(const std::function<Status()>& step);

  EventLoop& loop() const { return loop_; }
  bool idle() const { return running_ == 0; }

 private:
  EventLoop& loop_;
  size_t running_ = 0;
};

}  // namespace trinity::cuse
