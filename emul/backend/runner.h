#pragma once

#include <map>

#include "base/event_loop.h"
#include "emul/backend/worker.h"

namespace trinity::emul {

// Runs one device's work, one piece at a time. Each uid has a worker of its own, which is started
// on demand and replaced after a crash.
class Runner {
 public:
  using Done = std::function<void(Result<Progress>)>;

  Runner(EventLoop& loop, const Settings& settings, uint32_t device)
      : loop_(loop), settings_(settings), device_(device) {}

  // Unless this fails or Abort follows, `done` is called later. `work` must last until then.
  Status Start(const Work& work, Done done);

  void Pause();

  // Once this returns, nothing writes to the run's buffers any more.
  void Abort();

  void TellWorkers(Forget forget);

 private:
  struct Seat {
    std::unique_ptr<Worker> worker;
    Cleanup watch;
    Cleanup idle_timer;
  };

  Status StartOnNewWorker(const Work& work);
  void OnReadable(uid_t uid);

  EventLoop& loop_;
  const Settings& settings_;
  const uint32_t device_;
  std::map<uid_t, Seat> seats_;
  std::optional<uid_t> busy_uid_;
  Done done_;
};

}  // namespace trinity::emul
