#pragma once

#include <list>
#include <thread>

#include "base/event_loop.h"

namespace trinity {

// Threads for jobs that another process could block for ever, such as reading its memory. Each job
// gets a thread of its own, so a stuck one holds up nobody else.
class SideThreads {
 public:
  explicit SideThreads(EventLoop& loop) : loop_(loop) {}

  // Runs `job` on a new thread and then `then` on the loop, where both are also destroyed. If no
  // thread can be started, both run on the caller's thread before this returns.
  void Start(std::function<void()> job, std::function<void()> then);

 private:
  struct Errand {
    std::function<void()> job;
    std::function<void()> then;
    std::jthread thread;
  };

  EventLoop& loop_;
  std::list<Errand> errands_;
};

}  // namespace trinity
