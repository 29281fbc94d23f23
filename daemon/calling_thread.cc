#include "daemon/calling_thread.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <charconv>
#include <csignal>

namespace trinity {
namespace {

// The text of /proc/TID/status.
class ThreadStatus {
 public:
  explicit ThreadStatus(Bytes text) : text_(std::move(text)) {}

  // The first line. The kernel escapes any line break in it.
  std::string_view Name() const { return RestOfLine(AsText(text_).find('\t')); }

  // The last of the numbers on a line.
  uint64_t Number(std::string_view key, int base = 10) const {
    const size_t at = AsText(text_).find(fmt::format("\n{}:", key));
    std::string_view line = at == std::string_view::npos ? "" : RestOfLine(at);
    line.remove_prefix(line.rfind('\t') + 1);
    uint64_t number = 0;
    std::from_chars(line.begin(), line.end(), number, base);
    return number;
  }

 private:
  std::string_view RestOfLine(size_t after) const {
    const std::string_view rest = AsText(text_).substr(after + 1);
    return rest.substr(0, rest.find('\n'));
  }

  Bytes text_;
};

// The kernel writes the text afresh for each read from the start. A long list of groups can take it
// past a page.
Result<Bytes> ReadFromStart(const UniqueFd& file) {
  for (Bytes text(4096);; text.resize(2 * text.size())) {
    const ssize_t count = pread(file.get(), text.data(), text.size(), 0);
    if (count < 0) return FailErrno("cannot read the caller's status");
    if (std::cmp_equal(count, text.size())) continue;
    text.resize(count);
    return text;
  }
}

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

}  // namespace

CallingThread CallingThread::Again() const {
  CallingThread again(tid_);
  if (!pidfd_->fd || pidfd_->names_thread) again.pidfd_ = pidfd_;
  again.status_file_ = status_file_;
  return again;
}

Result<Bytes> CallingThread::ReadStatus() const {
  if (*status_file_) {
    if (Result<Bytes> text = ReadFromStart(*status_file_)) return text;
  }
  if (tid_ <= 0) return Fail(EPERM, "the caller is outside our pid namespace");
  const std::string path = fmt::format("/proc/{}/status", tid_);
  *status_file_ = UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*status_file_) return FailErrno("cannot open {}", path);
  return ReadFromStart(*status_file_);
}

Result<Identity> CallingThread::Identify() {
  if (!identity_) {
    const ThreadStatus status(TRY(ReadStatus()));
    const auto pid = static_cast<pid_t>(status.Number("Tgid"));
    const auto innermost_pid = static_cast<pid_t>(status.Number("NStgid"));
    identity_ = {pid, innermost_pid != 0 ? innermost_pid : pid,
                 static_cast<uid_t>(status.Number("Uid")), std::string(status.Name()), tid_};
  }
  return *identity_;
}

Caller::State CallingThread::CheckState() const {
  Result<Bytes> text = ReadStatus();
  if (!text) return text.error().code == ENOENT ? Caller::State::kGone : Caller::State::kWaiting;
  const ThreadStatus status(std::move(*text));
  // The kernel marks every thread of a dying process with SIGKILL, whatever signal is the cause.
  const uint64_t pending = status.Number("SigPnd", 16) | status.Number("ShdPnd", 16);
  if ((pending & uint64_t{1} << (SIGKILL - 1)) != 0) return Caller::State::kGone;
  const bool signalled = (pending & ~status.Number("SigBlk", 16)) != 0;
  return signalled ? Caller::State::kSignalled : Caller::State::kWaiting;
}

Result<Bytes> CallingThread::Read(UserRange range) const {
  Bytes bytes(range.size);
  TRY(Transfer(process_vm_readv, tid_, range.address, bytes));
  return bytes;
}

Status CallingThread::Write(uint64_t address, ByteView bytes) const {
  return Transfer(process_vm_writev, tid_, address, bytes);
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
