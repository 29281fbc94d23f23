#include "daemon/launcher/supervise.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>

#include "base/log.h"

namespace trinity::launcher {
namespace {

sigset_t AllSignals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

void SignalOrphans(int signal) {
  std::ifstream children("/proc/thread-self/children");
  for (pid_t pid = 0; children >> pid;) kill(pid, signal);
}

}  // namespace

Supervisor::Supervisor() : original_sigchld_(signal(SIGCHLD, SIG_DFL)) {
  const sigset_t all = AllSignals();
  sigprocmask(SIG_BLOCK, &all, &original_mask_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Supervisor::RestoreSignals() const {
  signal(SIGCHLD, original_sigchld_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

int Supervisor::Wait(pid_t command) {
  command_ = command;
  const sigset_t all = AllSignals();
  while (ReapChildren()) {
    // For the shell to see a job stop, we must stop too; but not if the command ignored Ctrl-Z.
    if (asked_to_stop_ && command_stopped_) {
      asked_to_stop_ = false;
      raise(SIGSTOP);
    }
    siginfo_t signal{};
    if (sigwaitinfo(&all, &signal) > 0) PassOn(signal);
  }
  return status_;
}

// False once there are none.
bool Supervisor::ReapChildren() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD)) > 0) {
    if (pid != command_) continue;
    command_stopped_ = WIFSTOPPED(status);
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      status_ = status;
      command_ = 0;
      log::Info("the command has ended; serving until its last descendant has");
    }
  }
  return pid == 0;
}

void Supervisor::PassOn(const siginfo_t& signal) {
  const int number = signal.si_signo;
  if (number == SIGCHLD || (signal.si_code <= 0 && signal.si_pid == getpid())) return;
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) asked_to_stop_ = true;

  // A terminal signals the whole process group, so the command has had its own. Only a hang-up goes
  // to the session's leader alone. A timer from before our exec was meant for the command too.
  const bool from_terminal = signal.si_code == SI_KERNEL && number != SIGALRM &&
                             !(number == SIGHUP && getsid(0) == getpid());
  if (command_ == 0) {
    if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT) {
      SignalOrphans(number);
    }
  } else if (signal.si_code == SI_QUEUE) {
    sigqueue(command_, number, signal.si_value);
  } else if (!from_terminal) {
    kill(command_, number);
  }
}

int ExitStatusOf(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  // A core dump of ours would overwrite the command's.
  prctl(PR_SET_DUMPABLE, 0);
  signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  return 128 + number;  // the first process of a container cannot signal itself
}

}  // namespace trinity::launcher
