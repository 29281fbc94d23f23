// Everything in the transports that is particular to a processor. Each of the two also runs 32-bit
// programs, whose system calls have numbers and registers of their own.
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cstdint>
#include <iterator>
#include <vector>

namespace trinity::processor {

struct Abi {
  uint32_t audit_arch;
  long ioctl;
  long close;
  long memfd_create;
};

// The calls of a 32-bit program whose numbers differ between the processors.
struct PathCalls32 {
  long openat;
  long fstatat64;
  long readlinkat;
  long faccessat;
  long statx;
};

// Registers holds those of a thread that is stopped on its way out of a system call. AimAt backs up
// to the call's instruction, so that resuming makes another call.

#if defined(__x86_64__)

inline constexpr Abi kAbi64{AUDIT_ARCH_X86_64, SYS_ioctl, SYS_close, SYS_memfd_create};
inline constexpr Abi kAbi32{AUDIT_ARCH_I386, 54, 6, 356};
inline constexpr PathCalls32 kPathCalls32{295, 300, 305, 307, 383};
using Wide32 [[gnu::aligned(4)]] = uint64_t;  // as a 32-bit program's structs hold one
inline constexpr int kDwarfStackPointer = 7;  // of a 64-bit program

struct Registers {
  user_regs_struct raw;

  // User-mode Linux lacks the portable PTRACE_GETREGSET.
  bool ReadFrom(pid_t tid) { return ptrace(PTRACE_GETREGS, tid, nullptr, &raw) == 0; }
  bool WriteTo(pid_t tid) const { return ptrace(PTRACE_SETREGS, tid, nullptr, &raw) == 0; }

  bool is_32_bit() const {
    constexpr uint64_t kCodeSegment32 = 0x23;
    return raw.cs == kCodeSegment32;
  }
  long syscall_number() const { return static_cast<long>(raw.orig_rax); }
  int result() const { return static_cast<int>(raw.rax); }
  void set_result(long value) { raw.rax = value; }

  uint64_t instruction() const { return raw.rip; }
  std::vector<uint64_t> InDwarfOrder() const {
    if (is_32_bit()) {
      return {raw.rax, raw.rcx, raw.rdx, raw.rbx, raw.rsp, raw.rbp, raw.rsi, raw.rdi};
    }
    return {raw.rax, raw.rdx, raw.rcx, raw.rbx, raw.rsi, raw.rdi, raw.rbp, raw.rsp,
            raw.r8,  raw.r9,  raw.r10, raw.r11, raw.r12, raw.r13, raw.r14, raw.r15};
  }

  // However a 32-bit program entered the kernel, it returns to just after an `int $0x80`.
  void AimAt(long number, uint64_t first, uint64_t second) {
    constexpr int kInstructionBytes = 2;
    raw.rip -= kInstructionBytes;
    raw.rax = number;
    (is_32_bit() ? raw.rbx : raw.rdi) = first;
    (is_32_bit() ? raw.rcx : raw.rsi) = second;
  }
};

#elif defined(__aarch64__)

inline constexpr Abi kAbi64{AUDIT_ARCH_AARCH64, SYS_ioctl, SYS_close, SYS_memfd_create};
inline constexpr Abi kAbi32{AUDIT_ARCH_ARM, 54, 6, 385};
inline constexpr PathCalls32 kPathCalls32{322, 327, 332, 334, 397};
using Wide32 = uint64_t;
inline constexpr int kDwarfStackPointer = 31;

struct Registers {
  // The kernel gives the set that the thread has, and tells which by its size.
  union {
    user_regs_struct a64;
    uint32_t a32[18];  // r0 to r15, the status, and the call's first argument
  };
  size_t size;

  bool ReadFrom(pid_t tid) {
    iovec set{&a64, sizeof a64};
    const bool done = ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0;
    size = set.iov_len;
    return done;
  }
  bool WriteTo(pid_t tid) const {
    iovec set{const_cast<user_regs_struct*>(&a64), size};
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &set) == 0;
  }

  bool is_32_bit() const { return size == sizeof a32; }
  // The kernel has forgotten the number by now, but the register still holds it.
  long syscall_number() const { return static_cast<long>(is_32_bit() ? a32[7] : a64.regs[8]); }
  int result() const { return static_cast<int>(is_32_bit() ? a32[0] : a64.regs[0]); }
  void set_result(long value) {
    if (is_32_bit()) {
      a32[0] = value;
    } else {
      a64.regs[0] = value;
    }
  }

  uint64_t instruction() const { return is_32_bit() ? a32[15] : a64.pc; }
  std::vector<uint64_t> InDwarfOrder() const {
    if (is_32_bit()) return {a32, a32 + 16};
    std::vector<uint64_t> all(std::begin(a64.regs), std::end(a64.regs));
    all.push_back(a64.sp);
    return all;
  }

  void AimAt(long number, uint64_t first, uint64_t second) {
    constexpr uint32_t kThumb = 0x20;
    if (is_32_bit()) {
      a32[15] -= (a32[16] & kThumb) != 0 ? 2 : 4;
      a32[7] = number;
      a32[0] = first;
      a32[1] = second;
    } else {
      a64.pc -= 4;
      a64.regs[8] = number;
      a64.regs[0] = first;
      a64.regs[1] = second;
    }
  }
};

#else
#error "trinity-cuse runs on x86-64 and arm64; this file is what another processor needs"
#endif

constexpr const Abi& AbiOf(bool is_32_bit) { return is_32_bit ? kAbi32 : kAbi64; }

}  // namespace trinity::processor
