#include "daemon/launcher/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <bit>
#include <csignal>

#include "base/argv.h"
#include "base/program.h"
#include "base/text.h"
#include "daemon/foreign_thread.h"

namespace trinity::launcher {
namespace {

// The child's first message. It carries the listener, unless `error` is set.
struct Greeting {
  int error;
  bool interruptible;
  char reason[512];
};

[[noreturn]] void RunChild(const Channel& parent, const std::function<Result<Filter>()>& prepare,
                           const std::function<void()>& proceed) {
  if (const Result<Filter> filter = prepare()) {
    parent.Send(BytesOf(Greeting{0, filter->interruptible}), std::array{filter->listener.get()});
  } else {
    Greeting greeting{filter.error().code};
    SetField(greeting.reason, filter.error().reason);
    parent.Send(BytesOf(greeting));
  }
  // Every trapped call would fail without the launcher, so the command ends if that dies.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::byte word{};
  if (parent.Receive(MutableBytesOf(word))) proceed();
  _exit(1);
}

Result<Filter> Greet(pid_t pid, const Channel& channel) {
  Greeting greeting{};
  std::vector<UniqueFd> descriptors = TRY(channel.Receive(MutableBytesOf(greeting)));
  if (descriptors.empty()) return Fail(greeting.error, "{}", FieldText(greeting.reason));
  // The child is a copy of us, so it has memory at this address too.
  if (const auto read = ForeignThread(pid).Read({std::bit_cast<uint64_t>(&environ), 1}); !read) {
    if (read.error().code != EPERM) return Failure(read.error());
    return Fail(EPERM,
                "may not read the command's memory: kernel.yama.ptrace_scope must be 0 or 1, and "
                "a security module must allow tracing");
  }
  return Filter{std::move(descriptors.front()), greeting.interruptible};
}

}  // namespace

void Child::Proceed() const { channel.Send(BytesOf(std::byte{})); }

Result<Child> ForkChild(const std::function<Result<Filter>()>& prepare,
                        const std::function<void()>& proceed) {
  auto [ours, theirs] = TRY(Channel::CreatePair());
  const pid_t pid = fork();
  if (pid < 0 && errno == EAGAIN) {
    return Fail(EAGAIN, "cannot start the command: too many processes (see `ulimit -u`)");
  }
  if (pid < 0) return FailErrno("cannot start the command");
  if (pid == 0) {
    ours = {};
    RunChild(theirs, prepare, proceed);
  }
  theirs = {};
  Result<Filter> filter = Greet(pid, ours);
  if (filter) return Child{pid, std::move(*filter), std::move(ours)};
  ours = {};
  waitpid(pid, nullptr, 0);
  return Failure(filter.error());
}

void Exec(const std::vector<std::string>& command) {
  execvp(command[0].c_str(), Argv(command).data());
  const Error error = FailErrno("cannot run {}", command[0]).value();
  Say(error.reason);
  _exit(error.code == ENOENT ? 127 : kCannotRunStatus);
}

}  // namespace trinity::launcher
