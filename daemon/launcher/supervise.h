// Stands in for the command towards whoever started us: signals go in, and its end comes out.
#pragma once

#include <sys/types.h>

#include <csignal>

namespace trinity::launcher {

class Supervisor {
 public:
  // Blocks all signals, also for threads started later, and adopts orphaned descendants: we must
  // outlive them, and Yama lets us reach only descendants.
  Supervisor();

  // For the child: the signal mask and dispositions that we were started with.
  void RestoreSignals() const;

  // Passes signals on until no descendant is left, and returns the command's wait status. It must
  // run on the main thread, and leaves the children of other threads alone.
  int Wait(pid_t command);

 private:
  bool ReapChildren();
  void PassOn(const siginfo_t& signal);

  sigset_t original_mask_{};
  sighandler_t original_sigchld_;
  pid_t command_ = 0;  // 0 once it has ended
  int status_ = 0;
  bool command_stopped_ = false;
  bool asked_to_stop_ = false;
};

// Dies of the signal that a wait status tells of; or else returns its exit status.
int ExitStatusOf(int wait_status);

}  // namespace trinity::launcher
