/* Preloaded into user-mode Linux, which restores its processes' vector registers from a buffer of
 * fixed size. The host accepts only its own size, and on a processor with AMX that is larger, so
 * the guest would die at boot. Guests never use AMX, so zeros can stand for the rest. */
#include <elf.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* <sys/ptrace.h> would declare the function with variable arguments. */
#include <linux/ptrace.h>

long ptrace(int request, pid_t pid, void* address, void* data) {
  if (request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA || request == PTRACE_PEEKUSR) {
    long word = -1;
    syscall(SYS_ptrace, request, pid, address, &word);
    return word;
  }
  /* The host takes as much of it as it needs. */
  static char whole[1 << 16];
  const struct iovec padded = {whole, sizeof whole};
  const struct iovec* given = data;
  if (request == PTRACE_SETREGSET && (long)address == NT_X86_XSTATE &&
      given->iov_len < sizeof whole) {
    memcpy(whole, given->iov_base, given->iov_len);
    given = &padded;
  }
  return syscall(SYS_ptrace, request, pid, address, given);
}
