// Makes the launcher look like its command to whoever started it. Signals are passed on to the
// command, and the launcher stops and ends as the command does.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "daemon/launcher/witness.h"

namespace trinity::launcher {

class Supervisor {
 public:
  // Blocks all signals, also for threads started later, and adopts orphaned descendants: we must
  // outlive them, and Yama lets us reach only descendants.
  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() { RestoreSignals(); }

  // Goes back to the signal mask and dispositions that we were started with.
  void RestoreSignals() const;
  static void BlockSignals();

  // Passes signals on until no descendant is left, and returns the command's wait status. It must
  // run on the main thread, and leaves the children of other threads alone. While the command is
  // stopped it calls `stop_with`, which should stop this process with that signal if it can.
  //
  // Once the command has ended, an interrupt ends its orphans: by SIGTERM if they ignore it, as a
  // shell's background jobs do, and at last by SIGKILL. If one has a handler for the interrupt, it
  // may be cleaning up, so that takes a second interrupt.
  int Wait(pid_t command, const Witness& witness, const std::function<void(int)>& stop_with);

 private:
  bool ReapChildren();
  void PassOn(const siginfo_t& signal, const Witness& witness);
  bool AttendToOrphans();

  sigset_t original_mask_{};
  sighandler_t original_sigchld_;
  pid_t command_ = 0;  // 0 once it has ended
  int status_ = 0;
  int stop_signal_ = 0;  // 0 unless the command is stopped
  bool interrupted_twice_ = false;
  bool told_of_orphans_ = false;
  Clock::time_point command_ended_;
  std::optional<Clock::time_point> interrupted_;
};

// Stops or ends the whole process, as that signal does by default. Returns once it is continued.
void RaiseWithDefaultAction(int number);

// Returns the exit status in a wait status. If that names a signal instead, we die of the same one.
int ExitStatusOf(int wait_status);

}  // namespace trinity::launcher
