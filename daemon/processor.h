// Everything in the transports that is particular to a processor.
#pragma once

#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>

#ifndef __x86_64__
#error "trinity-cuse runs on x86-64 only so far; this file is what another processor needs"
#endif

namespace trinity::processor {

inline constexpr uint32_t kAuditArch = AUDIT_ARCH_X86_64;

// The registers of a thread that is stopped on its way out of a system call.
struct Registers {
  user_regs_struct raw;

  // User-mode Linux lacks the portable PTRACE_GETREGSET.
  bool ReadFrom(pid_t tid) { return ptrace(PTRACE_GETREGS, tid, nullptr, &raw) == 0; }
  bool WriteTo(pid_t tid) const { return ptrace(PTRACE_SETREGS, tid, nullptr, &raw) == 0; }

  long syscall_number() const { return static_cast<long>(raw.orig_rax); }
  long result() const { return static_cast<long>(raw.rax); }
  void set_result(long value) { raw.rax = value; }

  // Backs up to the syscall instruction, so that resuming makes this other call.
  void AimAt(long number, uint64_t first, uint64_t second) {
    constexpr int kSyscallInstructionBytes = 2;
    raw.rip -= kSyscallInstructionBytes;
    raw.rax = number;
    raw.rdi = first;
    raw.rsi = second;
  }
};

}  // namespace trinity::processor
