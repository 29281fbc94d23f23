#include "daemon/launcher/supervise.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <vector>

#include "base/program.h"
#include "daemon/proc_file.h"

namespace trinity::launcher {
namespace {

using namespace std::chrono_literals;

constexpr timespec kOrphanCheckPeriod{.tv_nsec = 250'000'000};
// Signals that came while we were stopped are passed on before we stop again.
constexpr timespec kQuietBeforeStop{.tv_nsec = 20'000'000};
constexpr auto kMoment = 1s;
// From the interrupt.
constexpr auto kUntilTerminate = 200ms;
constexpr auto kUntilKill = 2s;

sigset_t AllSignals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

sigset_t OnlySignal(int number) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  return only;
}

// True for a signal from the terminal too.
bool WasSentToGroup(const siginfo_t& signal, const Witness& witness) {
  if (signal.si_code == SI_QUEUE || !witness.HasHad(signal)) return false;
  // timeout(1) signals its child and then the group, so we may have a second copy by now.
  const sigset_t only = OnlySignal(signal.si_signo);
  const timespec no_wait{};
  siginfo_t copy{};
  if (signal.si_signo < SIGRTMIN && sigtimedwait(&only, &copy, &no_wait) > 0) witness.HasHad(copy);
  return true;
}

bool HandlesInterrupt(pid_t pid) {
  ProcFile file;
  const uint64_t handled = ProcNumber(file.Read(pid, "status").value_or(""), "SigCgt", 16);
  return (handled & uint64_t{1} << (SIGINT - 1)) != 0;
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

void Supervisor::BlockSignals() {
  signal(SIGCHLD, SIG_DFL);
  const sigset_t all = AllSignals();
  sigprocmask(SIG_BLOCK, &all, nullptr);
}

void Supervisor::RestoreSignals() const {
  signal(SIGCHLD, original_sigchld_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

int Supervisor::Wait(pid_t command, const Witness& witness,
                     const std::function<void(int)>& stop_with) {
  command_ = command;
  const sigset_t all = AllSignals();
  while (ReapChildren()) {
    const timespec* timeout = command_ == 0 ? &kOrphanCheckPeriod : nullptr;
    if (stop_signal_ != 0) timeout = &kQuietBeforeStop;
    siginfo_t signal{};
    if (sigtimedwait(&all, &signal, timeout) > 0) {
      PassOn(signal, witness);
    } else if (stop_signal_ != 0 && errno == EAGAIN) {
      const Cleanup watch = witness.ContinueUsWhenNeeded(command_);
      stop_with(stop_signal_);
    }
    if (command_ == 0 && !AttendToOrphans()) break;
  }
  return status_;
}

// Returns whether any child is left.
bool Supervisor::ReapChildren() {
  int status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED | __WNOTHREAD)) > 0) {
    // The checks stop the command for a moment, to read its stack.
    const bool is_our_stop = WIFSTOPPED(status) && status >> 16 == PTRACE_EVENT_STOP;
    if (pid != command_ || is_our_stop) continue;
    stop_signal_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    if (WIFEXITED(status) || WIFSIGNALED(status)) {
      status_ = status;
      command_ = 0;
      command_ended_ = Clock::now();
      // If the command outlived an interrupt, that one was not meant to end its orphans.
      if (interrupted_ < command_ended_ - kMoment) interrupted_.reset();
    }
  }
  return pid == 0;
}

// Returns whether to go on waiting. Orphans that SIGKILL has not ended are given up.
bool Supervisor::AttendToOrphans() {
  const Clock::time_point now = Clock::now();
  const bool cleaning_up =
      interrupted_ && !interrupted_twice_ && std::ranges::any_of(ListOrphans(), HandlesInterrupt);
  if (cleaning_up) interrupted_ = now;
  if (!interrupted_ || cleaning_up) {
    if (now - command_ended_ > kMoment && !std::exchange(told_of_orphans_, true)) TellOfOrphans();
    return true;
  }
  const Clock::duration waited = now - *interrupted_;
  if (waited > kUntilTerminate) SignalOrphans(waited > kUntilKill ? SIGKILL : SIGTERM);
  return waited < kUntilKill + kMoment;
}

void Supervisor::PassOn(const siginfo_t& signal, const Witness& witness) {
  const int number = signal.si_signo;
  const bool is_ours =
      signal.si_code <= 0 && (signal.si_pid == getpid() || signal.si_pid == witness.pid());
  if (number == SIGCHLD || is_ours) return;
  if (number == SIGINT) {
    interrupted_twice_ = command_ == 0 && interrupted_;
    if (!interrupted_twice_) interrupted_ = Clock::now();
  }

  const bool sent_to_group = WasSentToGroup(signal, witness);
  const auto send_to = [&](pid_t pid) {
    if (!sent_to_group || getpgid(pid) != getpgrp()) kill(pid, number);
  };
  if (command_ == 0) {
    if (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT) {
      std::ranges::for_each(ListOrphans(), send_to);
    }
  } else if (signal.si_code == SI_QUEUE) {
    sigqueue(command_, number, signal.si_value);
  } else {
    send_to(command_);
  }
}

void RaiseWithDefaultAction(int number) {
  const sigset_t only = OnlySignal(number);
  signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

int ExitStatusOf(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  // A core dump of ours would overwrite the command's.
  prctl(PR_SET_DUMPABLE, 0);
  RaiseWithDefaultAction(number);
  return 128 + number;  // the first process of a container cannot signal itself
}

}  // namespace trinity::launcher
