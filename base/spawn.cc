#include "base/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/argv.h"
#include "base/cleanup.h"
#include "base/unique_fd.h"

namespace trinity {

Result<pid_t> Spawn(const std::string& path, const std::vector<std::string>& command,
                    std::span<const int> inherited, bool share_streams) {
  const int first_unused = kFirstInheritedFd + static_cast<int>(inherited.size());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Cleanup destroy_actions([&] { posix_spawn_file_actions_destroy(&actions); });
  // Each descriptor is first copied above all the target numbers, so that moving one into place
  // cannot overwrite another.
  std::vector<UniqueFd> copies;
  for (int target = kFirstInheritedFd; const int fd : inherited) {
    if (!copies.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, first_unused))) {
      if (errno == EINVAL) errno = EMFILE;  // the limit is below `first_unused`
      return FailErrno("cannot start {}", command[0]);
    }
    posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  if (!share_streams) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Cleanup destroy_attributes([&] { posix_spawnattr_destroy(&attributes); });
  // The program is outside the terminal's foreground group, so SIGTTOU could stop it when it writes
  // a message.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTTOU);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  errno = posix_spawn(&pid, path.c_str(), &actions, &attributes, Argv(command).data(), environ);
  if (errno == EAGAIN) {
    return Fail(EAGAIN, "cannot start {}: too many processes (see `ulimit -u`)", command[0]);
  }
  if (errno != 0) return FailErrno("cannot start {}", command[0]);
  return pid;
}

std::string DescribeEnd(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  return fmt::format("died of signal {} ({})", signal, strsignal(signal));
}

}  // namespace trinity
