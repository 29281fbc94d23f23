// Stands in for the command towards whoever started us: signals go in, and its end comes out.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/event_loop.h"

namespace trinity::launcher {

class Supervisor {
 public:
  // Blocks all signals, also for threads started later, and adopts orphaned descendants: we must
  // outlive them, and Yama lets us reach only descendants.
  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { RestoreSignals(); }

  // The signal mask and dispositions that we were started with.
  void RestoreSignals() const;

  // Passes signals on until no descendant is left, and returns the command's wait status. It must
  // run on the main thread, and leaves the children of other threads alone.
  //
  // Once the command has ended, an interrupt ends its orphans: by SIGTERM if they ignore it, as a
  // shell's background jobs do, and at last by SIGKILL.
  int Wait(pid_t command);

 private:
  bool ReapChildren();
  void PassOn(const siginfo_t& signal);
  bool AttendToOrphans();

  sigset_t original_mask_{};
  sighandler_t original_sigchld_;
  pid_t command_ = 0;  // 0 once it has ended
  int status_ = 0;
  bool command_stopped_ = false;
  bool asked_to_stop_ = false;
  bool told_of_orphans_ = false;
  Clock::time_point command_ended_;
  std::optional<Clock::time_point> interrupted_;
};

// Dies of the signal that a wait status tells of; or else returns its exit status.
int ExitStatusOf(int wait_status);

}  // namespace trinity::launcher
