#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "base/argv.h"
#include "base/file.h"
#include "tests/support/catch.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

// Appending keeps the lines of several writers whole.
UniqueFd CaptureFile() {
  UniqueFd fd = Must(CreateMemfd("capture"));
  REQUIRE(fcntl(fd.get(), F_SETFL, O_APPEND) == 0);
  return fd;
}

std::string Captured(const UniqueFd& fd) {
  return std::string(AsText(FileBytes(DescriptorPath(fd.get()))));
}

}  // namespace

Process::Process(const std::vector<std::string>& command)
    : out_(CaptureFile()), err_(CaptureFile()) {
  const std::vector<char*> argv = Argv(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_.get(), STDERR_FILENO);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) FAIL("cannot start " << command[0] << ": " << ErrnoName(error));
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Process::OutputSoFar() const { return Captured(out_); }
std::string Process::ErrorsSoFar() const { return Captured(err_); }

Outcome Process::Wait() {
  int status = 0;
  const auto waited = TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  REQUIRE(waited == std::exchange(pid_, 0));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), OutputSoFar(),
          ErrorsSoFar()};
}

Outcome Run(const std::vector<std::string>& command) { return Process(command).Wait(); }

Outcome Triv2(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), BuildPath("bin/triv2"));
  return Run(arguments);
}

}  // namespace trinity::test
