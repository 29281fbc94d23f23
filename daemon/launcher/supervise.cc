#include "daemon/launcher/supervise.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <iterator>
#include <vector>

#include "base/program.h"

namespace trinity::launcher {
namespace {

using namespace std::chrono_literals;

constexpr timespec kOrphanCheckPeriod{.tv_nsec = 250'000'000};
constexpr auto kMoment = 1s;
// From the interrupt.
constexpr auto kUntilTerminate = 200ms;
constexpr auto kUntilKill = 2s;

sigset_t AllSignals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

std::vector<pid_t> ListOrphans() {
  std::ifstream children("/proc/thread-self/children");
  return {std::istream_iterator<pid_t>(children), {}};
}

void SignalOrphans(int signal) {
  for (const pid_t pid : ListOrphans()) kill(pid, signal);
}

void TellOfOrphans() {
  const std::vector<pid_t> orphans = ListOrphans();
  std::string which = "what it started";
  if (!orphans.empty()) {
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", orphans.front())), name);
    which = fmt::format("{}[{}]", name, orphans.front());
    if (orphans.size() > 1) which += fmt::format(" and {} more", orphans.size() - 1);
  }
  Say(fmt::format("the command has ended; waiting for {}, which Ctrl-C would end", which));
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
    if (sigtimedwait(&all, &signal, command_ == 0 ? &kOrphanCheckPeriod : nullptr) > 0) {
      PassOn(signal);
    }
    if (command_ == 0 && !AttendToOrphans()) break;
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
      command_ended_ = Clock::now();
      // An earlier one was meant for the command alone, which lived on.
      if (interrupted_ < command_ended_ - kMoment) interrupted_.reset();
    }
  }
  return pid == 0;
}

// False to give them up: those that SIGKILL does not reach are not worth waiting for.
bool Supervisor::AttendToOrphans() {
  const Clock::time_point now = Clock::now();
  if (!interrupted_) {
    if (now - command_ended_ > kMoment && !std::exchange(told_of_orphans_, true)) TellOfOrphans();
    return true;
  }
  const Clock::duration waited = now - *interrupted_;
  if (waited > kUntilTerminate) SignalOrphans(waited > kUntilKill ? SIGKILL : SIGTERM);
  return waited < kUntilKill + kMoment;
}

void Supervisor::PassOn(const siginfo_t& signal) {
  const int number = signal.si_signo;
  if (number == SIGCHLD || (signal.si_code <= 0 && signal.si_pid == getpid())) return;
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) asked_to_stop_ = true;
  if (number == SIGINT && (command_ != 0 || !interrupted_)) interrupted_ = Clock::now();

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
