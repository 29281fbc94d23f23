#include "base/program.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "base/text.h"

namespace trinity {
namespace {

constexpr const char* kOutOfMemory = "out of memory (see `ulimit -v`)";

// A fixed array, so that it can be set and printed when memory has run out.
char program_name[32];

// If a standard stream is closed, the next file that we open would take its number, and our output
// would be written into that file.
void OccupyClosedStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Input and output go on failing with EBADF. Whoever closes standard error wants silence.
    const int mode = fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY;
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", mode | O_CLOEXEC);
  }
}

// With a handler, a write fails with EPIPE or EFBIG instead of killing us. SIG_IGN would do that
// too, but the programs that we start would inherit it.
void SurviveWriteSignals() {
  for (const int number : {SIGPIPE, SIGXFSZ}) {
    if (signal(number, [](int) {}) == SIG_IGN) signal(number, SIG_IGN);
  }
}

// pthread_create gives EAGAIN both for a lack of memory and for too many processes.
const char* WhyNoThread() {
  constexpr size_t kUsualStackBytes = size_t{8} << 20;
  void* stack = mmap(nullptr, kUsualStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) return "cannot start a thread: out of memory (see `ulimit -v`)";
  munmap(stack, kUsualStackBytes);
  return "cannot start a thread: too many processes (see `ulimit -u`)";
}

[[noreturn]] void ExitWith(const char* cause) {
  fprintf(stderr, "%s: %s\n", program_name, cause);
  _exit(1);
}

// The standard library and fmt report the system's refusals as exceptions, on any thread. Any other
// exception is our own fault, and deserves its abort.
[[noreturn]] void OnUncaughtException() {
  try {
    if (const std::exception_ptr exception = std::current_exception()) {
      std::rethrow_exception(exception);
    }
    // We get here without an exception if there was no memory to allocate one.
    if (errno == ENOMEM) ExitWith(kOutOfMemory);
  } catch (const std::bad_alloc&) {
    ExitWith(kOutOfMemory);
  } catch (const std::system_error& error) {
    const bool bare = error.what() == error.code().message();
    ExitWith(bare && error.code().value() == EAGAIN ? WhyNoThread() : error.what());
  } catch (const std::exception& error) {
    fprintf(stderr, "%s: internal error: %s\n", program_name, error.what());
  }
  abort();
}

}  // namespace

void StartProgram(std::string_view name) {
  SetField(program_name, name);
  std::set_terminate(OnUncaughtException);
  OccupyClosedStreams();
  SurviveWriteSignals();
}

void Say(std::string_view text) {
  fprintf(stderr, "%s: %s\n", program_name, Printable(text).c_str());
}

int Complain(const Error& error) {
  Say(error.reason);
  return 1;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Status DropCapabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (prctl(PR_SET_DUMPABLE, 0) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_capset, &header, none.data()) != 0) {
    return FailErrno("cannot drop privileges");
  }
  return {};
}

Result<std::jthread> StartThread(std::function<void()> body) {
  try {
    return std::jthread(std::move(body));
  } catch (const std::system_error& error) {
    return Fail(error.code().value(), "{}", WhyNoThread());
  }
}

}  // namespace trinity
