#pragma once

#include "emul/protocol.h"

namespace trinity::emul {

// What carries out one device's runs, one at a time. No member blocks.
class Runner {
 public:
  using Done = std::function<void(Result<Outcome>)>;

  // What shows of a run from outside. Zeros if nothing does.
  struct Progress {
    int64_t estimated_cycles = 0;
    // Of its worker, if the back end is one of ours, which cannot spin for ever.
    std::chrono::nanoseconds processor_time{};
  };

  virtual ~Runner() = default;

  // Unless Abort follows, `done` is called later. `run` must last until then. The error is
  // ENOEXEC if the run is at fault, and ECANCELED if its worker is.
  virtual void Start(const Run<Region>& run, bool wants_file, Done done) = 0;

  // Asks the run to stop after its current instruction, which not every back end can.
  virtual void Pause() = 0;

  virtual void Abort() = 0;

  virtual Progress Observe() const = 0;

  // Calls back once no run that was aborted can write to its buffers any more; at once, if so.
  virtual void AfterAborts(std::function<void()> then) = 0;

  // Has the workers drop mappings that they only cache.
  virtual void Tell(Forget forget) = 0;

  // The same for all mappings of one user's worker. Calls back when that is done, or overdue.
  virtual void Reclaim(uid_t uid, std::function<void()> then) = 0;

  // For when the loop has stopped: waits, and makes the calls that the two above still owe.
  virtual void Settle() = 0;
};

}  // namespace trinity::emul
