#include "daemon/calling_thread.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <bit>
#include <csignal>

#include "daemon/proc_memory.h"

namespace trinity {
namespace {

// One call may move only part: up to a bad page, or 2 GiB.
Status Transfer(decltype(&process_vm_readv) call, pid_t tid, uint64_t address, ByteView local) {
  while (!local.empty()) {
    const iovec ours{const_cast<std::byte*>(local.data()), local.size()};
    const iovec theirs{std::bit_cast<void*>(address), local.size()};
    const ssize_t count = call(tid, &ours, 1, &theirs, 1, 0);
    if (count <= 0) return FailErrno("cannot reach the caller's memory at {:#x}", address);
    local = local.subspan(count);
    address += count;
  }
  return {};
}

// Docker 20.10 refuses those calls, but allows what they do.
bool WasRefused(const Status& status) {
  return !status && (status.error().code == EPERM || status.error().code == ENOSYS);
}

}  // namespace

CallingThread CallingThread::Again() const {
  CallingThread again(tid_);
  if (!pidfd_->fd || pidfd_->names_thread) again.pidfd_ = pidfd_;
  again.files_ = files_;
  return again;
}

Result<std::string> CallingThread::ReadStatus() const {
  if (tid_ <= 0) return Fail(EPERM, "the caller is outside our pid namespace");
  return files_->status.Read(fmt::format("/proc/{}/status", tid_));
}

Result<std::string> CallingThread::DescribeDescriptor(int fd) const {
  return files_->descriptor.Read(fmt::format("/proc/{}/fdinfo/{}", tid_, fd));
}

Result<Identity> CallingThread::Identify() {
  if (!identity_) {
    // The kernel escapes any line break in the name.
    const std::string status = TRY(ReadStatus());
    const auto pid = static_cast<pid_t>(ProcNumber(status, "Tgid"));
    const auto innermost_pid = static_cast<pid_t>(ProcNumber(status, "NStgid"));
    identity_ = {pid, innermost_pid != 0 ? innermost_pid : pid,
                 static_cast<uid_t>(ProcNumber(status, "Uid")),
                 std::string(ProcField(status, "Name")), tid_};
  }
  return *identity_;
}

Caller::State CallingThread::CheckState() const {
  using enum Caller::State;
  const Result<std::string> status = ReadStatus();
  if (!status) return status.error().code == ENOENT ? kGone : kWaiting;
  // The kernel marks every thread of a dying process with SIGKILL, whatever signal is the cause.
  const uint64_t pending = ProcNumber(*status, "SigPnd", 16) | ProcNumber(*status, "ShdPnd", 16);
  const bool killed = (pending & uint64_t{1} << (SIGKILL - 1)) != 0;
  if (killed || ProcField(*status, "State").starts_with('Z')) return kGone;
  return (pending & ~ProcNumber(*status, "SigBlk", 16)) != 0 ? kSignalled : kWaiting;
}

uint64_t CallingThread::BlockedSignals() const {
  return ProcNumber(ReadStatus().value_or(""), "SigBlk", 16);
}

bool CallingThread::IsRunnable() const {
  return files_->syscall.Read(fmt::format("/proc/{}/syscall", tid_)) == "running\n";
}

Result<Bytes> CallingThread::Read(UserRange range) const {
  Bytes bytes(range.size);
  const Status read = Transfer(process_vm_readv, tid_, range.address, bytes);
  TRY(WasRefused(read) ? ReadThroughProc(tid_, range.address, bytes) : read);
  return bytes;
}

Status CallingThread::Write(uint64_t address, ByteView bytes) const {
  const Status written = Transfer(process_vm_writev, tid_, address, bytes);
  return WasRefused(written) ? WriteThroughProc(tid_, address, bytes) : written;
}

Status CallingThread::OpenPidfd() {
  const auto open_pidfd = [](pid_t id, int flags) {
    return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, id, flags)));
  };
  // From Linux 6.9 a pidfd can name the thread itself, which works after the main thread has
  // exited.
  constexpr int kPidfdThread = O_EXCL;
  *pidfd_ = {open_pidfd(tid_, kPidfdThread), true};
  if (pidfd_->fd) return {};
  const pid_t pid = TRY(Identify()).pid;
  *pidfd_ = {open_pidfd(pid, 0), pid == tid_};
  if (!pidfd_->fd) return FailErrno("cannot open a pidfd for the caller");
  return {};
}

Result<UniqueFd> CallingThread::CopyDescriptor(int fd) {
  const auto take = [&] {
    return UniqueFd(static_cast<int>(syscall(SYS_pidfd_getfd, pidfd_->fd.get(), fd, 0)));
  };
  UniqueFd copy = pidfd_->fd ? take() : UniqueFd();
  if (!pidfd_->fd || (!copy && errno == ESRCH)) {
    TRY(OpenPidfd());
    copy = take();
  }
  if (copy) return copy;
  if (errno == EBADF) return Fail(EBADF, "descriptor {} is not open", fd);
  return FailErrno("cannot take descriptor {} from the caller", fd);
}

Status CheckIsWritableMemfd(const UniqueFd& copy, int fd) {
  if (fcntl(copy.get(), F_GET_SEALS) >= 0 && (fcntl(copy.get(), F_GETFL) & O_ACCMODE) == O_RDWR) {
    return {};
  }
  return Fail(EINVAL, "descriptor {} is not a writable buffer from HWMEM_ALLOC", fd);
}

}  // namespace trinity
