#pragma once

#include <misc/trinity.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace trinity::test {

inline constexpr int kStateDamaged = 200;

// Blocks SIGUSR1 alone, and leaves one pending.
inline void SetUpSignalState() {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  raise(SIGUSR1);
}

inline bool SignalStateIsAsSetUp() {
  sigset_t mask;
  sigset_t pending;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  sigpending(&pending);
  return sigismember(&mask, SIGUSR1) == 1 && sigismember(&mask, SIGTERM) == 0 &&
         sigismember(&pending, SIGUSR1) == 1;
}

// Allocates a page and closes it. Returns errno, or kStateDamaged if the call disturbed the
// thread's registers or the state from SetUpSignalState, or gave a descriptor that is not such a
// buffer.
inline int AllocateCarefully(int device) {
  constexpr uint64_t kPattern = 0x5a5a1234abcd;
  const trinity_ioctl_hwmem request{.size = 4096};
  long result = SYS_ioctl;
  long fd = device;
  unsigned long command = TRINITY_IOCTL_HWMEM_ALLOC;
  const void* argument = &request;
  uint64_t bystander = kPattern;
  asm volatile("syscall"
               : "+a"(result), "+D"(fd), "+S"(command), "+d"(argument), "+b"(bystander)
               :
               : "rcx", "r11", "memory");
  if (fd != device || command != TRINITY_IOCTL_HWMEM_ALLOC || argument != &request ||
      bystander != kPattern || !SignalStateIsAsSetUp()) {
    return kStateDamaged;
  }
  if (result < 0) return static_cast<int>(-result);
  const int buffer = static_cast<int>(result);
  return lseek(buffer, 0, SEEK_END) == 4096 && close(buffer) == 0 ? 0 : kStateDamaged;
}

}  // namespace trinity::test
