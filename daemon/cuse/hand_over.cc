#include "daemon/cuse/hand_over.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <bit>
#include <csignal>

#include "daemon/processor.h"

namespace trinity::cuse {
namespace {

using processor::Abi;
using processor::Registers;

// What the caller is left with if we die before we have given it the descriptor.
constexpr int kInterimError = EIO;

class Tracee {
 public:
  explicit Tracee(pid_t tid) : tid_(tid) {}

  // Asks the thread to stop once its ioctl is answered.
  Status Seize() const {
    TRY(Request(PTRACE_SEIZE, 0, PTRACE_O_TRACESYSGOOD));
    return Request(PTRACE_INTERRUPT, 0, 0);
  }

  // This waits for any tracee rather than for an id. An exec in another of the caller's threads
  // takes over the main thread's id, and a wait for that id is then never woken. This thread of
  // ours has no other tracee, and no child.
  Result<int> WaitForStop() const {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL | __WNOTHREAD)) < 0 || !WIFSTOPPED(status)) {
      return Fail(ESRCH, "the caller died; does a seccomp filter forbid it memfd_create?");
    }
    return status;
  }

  Result<Registers> GetRegisters() const {
    Registers registers{};
    if (!registers.ReadFrom(tid_)) return FailErrno("cannot read the caller's registers");
    return registers;
  }

  Status SetRegisters(const Registers& registers) const {
    if (!registers.WriteTo(tid_)) return FailErrno("cannot set the caller's registers");
    return {};
  }

  // Has the stopped thread make one system call, and leaves it as it was. While its registers are
  // ours it must run no signal handler, and must not survive us.
  Result<int> Call(long number, uint64_t first, uint64_t second) const {
    const Registers saved = TRY(GetRegisters());
    uint64_t saved_mask = 0;
    TRY(Request(PTRACE_GETSIGMASK, sizeof saved_mask, std::bit_cast<uintptr_t>(&saved_mask)));
    TRY(Request(PTRACE_SETOPTIONS, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));
    TRY(SetSignalMask(UINT64_MAX));

    Registers aimed = saved;
    aimed.AimAt(number, first, second);
    TRY(SetRegisters(aimed));
    TRY(RunToSyscallStop());  // its entry
    TRY(RunToSyscallStop());  // its exit
    const int result = TRY(GetRegisters()).result();

    TRY(SetRegisters(saved));
    TRY(SetSignalMask(saved_mask));
    TRY(Request(PTRACE_SETOPTIONS, 0, PTRACE_O_TRACESYSGOOD));
    return result;
  }

  Status Detach() const { return Request(PTRACE_DETACH, 0, 0); }

 private:
  Status Request(__ptrace_request request, uintptr_t address, uintptr_t data) const {
    if (ptrace(request, tid_, address, data) != 0) return FailErrno("cannot trace the caller");
    return {};
  }

  Status SetSignalMask(uint64_t mask) const {
    return Request(PTRACE_SETSIGMASK, sizeof mask, std::bit_cast<uintptr_t>(&mask));
  }

  // SIGSTOP cannot be blocked. It is passed on and the thread is resumed from the group stop, which
  // it joins again when we detach.
  Status RunToSyscallStop() const {
    constexpr int kSyscallStop = SIGTRAP | 0x80;
    for (int signal = 0;;) {
      TRY(Request(PTRACE_SYSCALL, 0, signal));
      const int status = TRY(WaitForStop());
      if (WSTOPSIG(status) == kSyscallStop) return {};
      signal = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
    }
  }

  pid_t tid_;
};

// The descriptor must be checked, because a seccomp filter or another thread of the caller can make
// that number name any file.
Status MakeBufferOf(const HandOver& job, int fd) {
  const UniqueFd memfd = TRY(job.caller.CopyDescriptor(fd));
  TRY(CheckIsUsableMemory(memfd, fd));
  // Under vm.memfd_noexec a memfd is born with this seal. Debian 12's headers predate it.
  constexpr int kSealExec = 0x20;
  struct stat info{};
  if (fstat(memfd.get(), &info) != 0 || info.st_size != 0 ||
      (fcntl(memfd.get(), F_GET_SEALS) & ~kSealExec) != 0) {
    return Fail(EINVAL, "descriptor {} is not the new, empty memfd that it should be", fd);
  }
  return job.make(memfd.get());
}

Result<int> CreateBufferIn(const Tracee& tracee, const Abi& abi, const HandOver& job) {
  const int fd =
      TRY(tracee.Call(abi.memfd_create, job.zero_address, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (fd < 0) {
    errno = -fd;
    return FailErrno("the caller cannot create a memfd");
  }
  const Status made = MakeBufferOf(job, fd);
  // With EINVAL the descriptor is not the one that we made, so it is not ours to close.
  if (!made && made.error().code != EINVAL) TRY(tracee.Call(abi.close, fd, 0));
  return made.map([&] { return fd; });
}

}  // namespace

Result<int> HandOverBuffer(const HandOver& job) {
  const Tracee tracee(job.caller.tid());
  if (!tracee.Seize()) {
    job.refuse_ioctl(EPERM);
    return Fail(
        EPERM,
        "cannot trace the caller to give it a buffer: it is under a debugger, or the daemon "
        "lacks CAP_SYS_PTRACE; `triv2 run -- COMMAND` needs neither");
  }
  // Answering with success here would read as descriptor 0 if we died before the end.
  if (!job.refuse_ioctl(kInterimError)) return Fail(ESRCH, "the caller was killed");
  TRY(tracee.WaitForStop());

  Registers registers = TRY(tracee.GetRegisters());
  const Abi& abi = processor::AbiOf(registers.is_32_bit());
  if (registers.syscall_number() != abi.ioctl || registers.result() != -kInterimError) {
    return Fail(kInterimError, "the caller did not stop at the end of its ioctl");
  }
  Result<int> fd = CreateBufferIn(tracee, abi, job);
  // A tracee whose registers could not be restored is dying, so these two fail and do no harm.
  registers.set_result(fd ? *fd : -fd.error().code);
  if (tracee.SetRegisters(registers)) tracee.Detach();
  return fd;
}

}  // namespace trinity::cuse
