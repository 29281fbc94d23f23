#include "base/program.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdio>
#include <system_error>

#include "base/text.h"

namespace trinity {
namespace {

// Never destroyed, since a thread may fail while the program exits.
std::string& ProgramName() {
  static auto* const name = new std::string;
  return *name;
}

// Otherwise the next file that we open would take the number, and our output with it.
void OccupyClosedStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Input and output go on failing with EBADF. Whoever closes standard error wants silence.
    const int mode = fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY;
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", mode | O_CLOEXEC);
  }
}

// The write then fails with EPIPE or EFBIG. Unlike SIG_IGN, a handler ends with an exec.
void SurviveWriteSignals() {
  for (const int number : {SIGPIPE, SIGXFSZ}) {
    if (signal(number, [](int) {}) == SIG_IGN) signal(number, SIG_IGN);
  }
}

// pthread_create gives EAGAIN for both.
const char* WhyNoThread() {
  constexpr size_t kUsualStackBytes = size_t{8} << 20;
  void* stack = mmap(nullptr, kUsualStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) return "cannot start a thread: out of memory (see `ulimit -v`)";
  munmap(stack, kUsualStackBytes);
  return "cannot start a thread: too many processes (see `ulimit -u`)";
}

[[noreturn]] void ExitWith(const char* cause) {
  // With no allocation, since memory may be what is lacking.
  fprintf(stderr, "%s: %s\n", ProgramName().c_str(), cause);
  _exit(1);
}

// The standard library and fmt report the system's refusals as exceptions, on any thread. Any other
// exception is our own fault, and deserves its abort.
[[noreturn]] void OnUncaughtException() {
  try {
    if (const std::exception_ptr exception = std::current_exception()) {
      std::rethrow_exception(exception);
    }
  } catch (const std::bad_alloc&) {
    ExitWith("out of memory (see `ulimit -v`)");
  } catch (const std::system_error& error) {
    const bool bare = error.what() == error.code().message();
    ExitWith(bare && error.code().value() == EAGAIN ? WhyNoThread() : error.what());
  } catch (const std::exception& error) {
    fprintf(stderr, "%s: internal error: %s\n", ProgramName().c_str(), error.what());
  }
  abort();
}

}  // namespace

void StartProgram(std::string name) {
  ProgramName() = std::move(name);
  std::set_terminate(OnUncaughtException);
  OccupyClosedStreams();
  SurviveWriteSignals();
}

void Say(std::string_view text) {
  fprintf(stderr, "%s: %s\n", ProgramName().c_str(), Printable(text).c_str());
}

int Complain(const Error& error) {
  Say(error.reason);
  return 1;
}

Result<std::jthread> StartThread(std::function<void()> body) {
  try {
    return std::jthread(std::move(body));
  } catch (const std::system_error& error) {
    return Fail(error.code().value(), "{}", WhyNoThread());
  }
}

}  // namespace trinity
