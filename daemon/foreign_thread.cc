#include "daemon/foreign_thread.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <bit>
#include <csignal>

#include "base/dma_buf.h"
#include "base/file.h"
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

// Docker 20.10 refuses process_vm_readv and process_vm_writev, but allows /proc/TID/mem.
bool WasRefused(const Status& status) {
  return !status && (status.error().code == EPERM || status.error().code == ENOSYS);
}

}  // namespace

void ForeignThread::MoveOnTo(pid_t tid) {
  if (tid != tid_) *this = ForeignThread(tid);
  identity_.reset();
  if (pidfd_->fd && !pidfd_->names_thread) pidfd_ = std::make_shared<Pidfd>();
}

Result<std::string_view> ForeignThread::ReadStatus() const {
  if (tid_ <= 0) return Fail(EPERM, "the caller is outside our pid namespace");
  return files_->status.Read(tid_, "status");
}

Result<std::string_view> ForeignThread::DescribeDescriptor(int fd) const {
  return files_->descriptor.Read(tid_, "fdinfo", fd);
}

// Whether the thread still has this identity. From Linux 6.13 a pidfd gives its uid, which is about
// four times quicker than reading its status.
bool ForeignThread::IsStill(const Identity& known) const {
  struct PidfdInfo {
    uint64_t mask, cgroup;
    uint32_t pid, tgid, parent, other_ids[6], fsuid, fsgid, spare;
  } info{};
  constexpr unsigned long kGetInfo = _IOWR(0xff, 11, PidfdInfo);
  if (!pidfd_->names_thread || ioctl(pidfd_->fd.get(), kGetInfo, &info) != 0) return false;
  return info.fsuid == known.uid && std::cmp_equal(info.tgid, known.pid) &&
         files_->name.Read(tid_, "comm") == known.name + "\n";
}

Result<Identity> ForeignThread::Identify() {
  if (!identity_ && files_->last_identity && IsStill(*files_->last_identity)) {
    identity_ = files_->last_identity;
  }
  if (!identity_) {
    // The kernel escapes any line break in the name.
    const std::string_view status = TRY(ReadStatus());
    const auto pid = static_cast<pid_t>(ProcNumber(status, "Tgid"));
    const auto innermost_pid = static_cast<pid_t>(ProcNumber(status, "NStgid"));
    identity_ = {pid, innermost_pid != 0 ? innermost_pid : pid,
                 static_cast<uid_t>(ProcNumber(status, "Uid")),
                 std::string(ProcField(status, "Name")), tid_};
    files_->last_identity = identity_;
  }
  return *identity_;
}

Call::State ForeignThread::CheckState() const {
  using enum Call::State;
  const Result<std::string_view> status = ReadStatus();
  if (!status) return status.error().code == ENOENT ? kGone : kWaiting;
  // The kernel marks every thread of a dying process with SIGKILL, whatever signal is the cause.
  const uint64_t pending = ProcNumber(*status, "SigPnd", 16) | ProcNumber(*status, "ShdPnd", 16);
  const bool killed = (pending & uint64_t{1} << (SIGKILL - 1)) != 0;
  if (killed || ProcField(*status, "State").starts_with('Z')) return kGone;
  return (pending & ~ProcNumber(*status, "SigBlk", 16)) != 0 ? kSignalled : kWaiting;
}

uint64_t ForeignThread::BlockedSignals() const {
  return ProcNumber(ReadStatus().value_or(""), "SigBlk", 16);
}

bool ForeignThread::IsRunnable() const {
  return files_->syscall.Read(tid_, "syscall") == "running\n";
}

bool ForeignThread::IsAtHand(UserRange range, bool for_writing) const {
  static const auto kPageSize = static_cast<uint64_t>(getpagesize());
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kOfFile = uint64_t{1} << 61;
  constexpr size_t kMaxPages = 8;
  if (range.size == 0) return true;
  const uint64_t first = range.address / kPageSize;
  const uint64_t count = ((range.address % kPageSize + range.size - 1) / kPageSize) + 1;
  const KernelTick now = KernelTick::Now();
  if (count == 1 && first == files_->private_page && now == files_->private_page_seen) return true;
  if (count > kMaxPages) return false;

  std::array<uint64_t, kMaxPages> room{};
  const std::span pages = std::span(room).first(count);
  const UniqueFd map(open(fmt::format("/proc/{}/pagemap", tid_).c_str(), O_RDONLY | O_CLOEXEC));
  if (!ReadAt(map.get(), first * sizeof(uint64_t), std::as_writable_bytes(pages))) return false;
  if ((pages.front() & (kPresent | kOfFile)) == kPresent) {
    files_->private_page = first;
    files_->private_page_seen = now;
  }
  const uint64_t mask = for_writing ? kPresent | kOfFile : kPresent;
  return std::ranges::all_of(pages, [&](uint64_t page) { return (page & mask) == kPresent; });
}

Result<Bytes> ForeignThread::Read(UserRange range) const {
  Bytes bytes(range.size);
  const Status read = Transfer(process_vm_readv, tid_, range.address, bytes);
  TRY(WasRefused(read) ? ReadThroughProc(tid_, range.address, bytes) : read);
  return bytes;
}

Status ForeignThread::Write(uint64_t address, ByteView bytes) const {
  const Status written = Transfer(process_vm_writev, tid_, address, bytes);
  return WasRefused(written) ? WriteThroughProc(tid_, address, bytes) : written;
}

Status ForeignThread::OpenPidfd() {
  const auto open_pidfd = [](pid_t id, int flags) {
    return UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, id, flags)));
  };
  // From Linux 6.9 a pidfd can name the thread itself, which works after the main thread has
  // exited.
  constexpr int kPidfdThread = O_EXCL;
  files_->last_identity.reset();
  *pidfd_ = {open_pidfd(tid_, kPidfdThread), true};
  if (pidfd_->fd) return {};
  const pid_t pid = TRY(Identify()).pid;
  *pidfd_ = {open_pidfd(pid, 0), pid == tid_};
  if (!pidfd_->fd) return FailErrno("cannot open a pidfd for the caller");
  return {};
}

bool ForeignThread::IsSameOpen(int fd, int ours) const {
  static const pid_t kSelf = getpid();
  return syscall(SYS_kcmp, tid_, kSelf, KCMP_FILE, fd, ours) == 0;
}

Result<UniqueFd> ForeignThread::CopyDescriptor(int fd) {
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

Status CheckIsUsableMemory(const UniqueFd& copy, int fd) {
  if (fcntl(copy.get(), F_GET_SEALS) >= 0 && (fcntl(copy.get(), F_GETFL) & O_ACCMODE) == O_RDWR) {
    return {};
  }
  if (copy && IsDmaBuf(copy.get())) return {};
  return Fail(EINVAL, "descriptor {} is neither a writable buffer from HWMEM_ALLOC nor a dma-buf",
              fd);
}

}  // namespace trinity
