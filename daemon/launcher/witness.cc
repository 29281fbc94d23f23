#include "daemon/launcher/witness.h"

#include <spawn.h>
#include <sys/wait.h>

#include <string>
#include <vector>

#include "base/argv.h"
#include "base/file.h"
#include "daemon/witness/request.h"

namespace trinity::launcher {

// Spawn() would give it a process group of its own, and unblock its signals.
Result<std::unique_ptr<Witness>> Witness::Start(int listener) {
  auto [ours, theirs] = TRY(Channel::CreatePair());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.fd(), kWitnessChannelFd);
  posix_spawn_file_actions_adddup2(&actions, listener, kWitnessListenerFd);
  posix_spawn_file_actions_addclosefrom_np(&actions, kWitnessListenerFd + 1);
  const std::string path = BesideProgram(TRINITY_WITNESS_FROM_BIN);
  const std::vector<std::string> command{"signal-witness"};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, path.c_str(), &actions, nullptr, Argv(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return std::make_unique<Witness>(pid, std::move(ours));
  if (error == EAGAIN) {
    return Fail(EAGAIN, "cannot start {}: too many processes (see `ulimit -u`)", path);
  }
  errno = error;
  return FailErrno("cannot start {}", path);
}

Witness::~Witness() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Witness::HasHad(const siginfo_t& signal) const {
  constexpr int kAnswerTimeMs = 200;
  if (!channel_.Send(BytesOf(WitnessRequest{.signal = signal.si_signo}))) return false;
  // Someone may have stopped the whole group, and continued only us.
  while (!channel_.WaitForMessage(kAnswerTimeMs)) {
    siginfo_t stop{};
    waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG);
    if (stop.si_pid == pid_) kill(pid_, SIGCONT);
  }
  pid_t sender = kWitnessNoSender;
  return channel_.Receive(MutableBytesOf(sender)) && sender == signal.si_pid;
}

Cleanup Witness::ContinueUsWhenNeeded(pid_t command) const {
  channel_.Send(BytesOf(WitnessRequest{.stopped_command = command}));
  return Cleanup([this] { channel_.Send(BytesOf(WitnessRequest{})); });
}

}  // namespace trinity::launcher
