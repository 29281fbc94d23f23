#pragma once

#include "emul/protocol.h"

namespace trinity::emul {

// What carries out one device's runs, one at a time. No member blocks.
class Runner {
 public:
  using Done = std::function<void(Outcome)>;

  // What can be seen of a run in progress. Zeros unless the back end shows its progress.
  struct Progress {
    int64_t estimated_cycles = 0;
    std::chrono::nanoseconds processor_time{};  // of its worker
  };

  virtual ~Runner() = default;

  // Unless Abort follows, `done` is called later. `run` must last until then.
  virtual void Start(const Run<Region>& run, bool wants_file, Done done) = 0;

  // Asks the run to stop after its current instruction, which not every back end can.
  virtual void Pause() = 0;

  virtual void Abort() = 0;

  virtual Progress Observe() const = 0;

  // Calls back as soon as no aborted run can write to its buffers any more, which may be at once.
  virtual void AfterAborts(std::function<void()> then) = 0;

  // Has the workers drop mappings that they only cache.
  virtual void Tell(Forget forget) = 0;

  // Has one user's worker drop all its mappings. Calls back when that is done, or overdue.
  virtual void Reclaim(uid_t uid, std::function<void()> then) = 0;

  // For when the loop has stopped: ends the workers, and makes the callbacks that are still due.
  virtual void Settle() = 0;
};

}  // namespace trinity::emul
