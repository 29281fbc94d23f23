#pragma once

#include <misc/trinity.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <optional>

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

// The bare system call. Gives nothing if it changed a register that it must keep.
inline std::optional<long> IoctlWatchingRegisters(int device, const trinity_ioctl_hwmem& request) {
  constexpr uint64_t kPattern = 0x5a5a1234abcd;
#ifdef __aarch64__
  register long result asm("x0") = device;
  register unsigned long command asm("x1") = TRINITY_IOCTL_HWMEM_ALLOC;
  register const void* argument asm("x2") = &request;
  register uint64_t bystander asm("x7") =
      kPattern;  // which the kernel borrows during a traced call
  register long number asm("x8") = SYS_ioctl;
  asm volatile("svc 0"
               : "+r"(result), "+r"(command), "+r"(argument), "+r"(bystander), "+r"(number)
               :
               : "memory");
  if (number != SYS_ioctl) return std::nullopt;
#else
  long result = SYS_ioctl;
  long fd = device;
  unsigned long command = TRINITY_IOCTL_HWMEM_ALLOC;
  const void* argument = &request;
  uint64_t bystander = kPattern;
  asm volatile("syscall"
               : "+a"(result), "+D"(fd), "+S"(command), "+d"(argument), "+b"(bystander)
               :
               : "rcx", "r11", "memory");
  if (fd != device) return std::nullopt;
#endif
  if (command != TRINITY_IOCTL_HWMEM_ALLOC || argument != &request || bystander != kPattern) {
    return std::nullopt;
  }
  return long{result};
}

// Allocates a page and closes it. Returns errno, or kStateDamaged if the call disturbed the
// thread's registers or the state from SetUpSignalState, or gave a descriptor that is not such a
// buffer.
inline int AllocateCarefully(int device) {
  const std::optional<long> result = IoctlWatchingRegisters(device, {.size = 4096});
  if (!result || !SignalStateIsAsSetUp()) return kStateDamaged;
  if (*result < 0) return static_cast<int>(-*result);
  const int buffer = static_cast<int>(*result);
  return lseek(buffer, 0, SEEK_END) == 4096 && close(buffer) == 0 ? 0 : kStateDamaged;
}

}  // namespace trinity::test
