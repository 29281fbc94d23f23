#include "daemon/launcher/listener.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <bit>

#include "daemon/processor.h"

namespace trinity::launcher {

bool Trap::is_ioctl() const { return number_ == processor::AbiOf(is_32_bit_).ioctl; }

std::optional<UserRange> Trap::FindParcel() const {
  if (is_32_bit_ || number_ != SYS_pwrite64) return std::nullopt;
  return UserRange{arguments_[1], sizeof(trinity_parcel)};
}

void Trap::Unpack(const trinity_parcel& parcel) {
  guest_base_ = arguments_[1] - parcel.own_address;
  guest_mask_ = parcel.blocked_signals;
  is_32_bit_ = parcel.pointer_bytes == sizeof(uint32_t);
  number_ = processor::AbiOf(is_32_bit_).ioctl;
  arguments_ = {arguments_[0], static_cast<uint32_t>(arguments_[3]), parcel.argument};
}

std::string Trap::ProcPath(std::string_view rest) const {
  return fmt::format("/proc/{}/{}", thread_.tid(), rest);
}

std::string Trap::DescriptorPath(int fd) const {
  return fmt::format("/proc/{}/fd/{}", thread_.tid(), fd);
}

bool Trap::IsWaiting() const { return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &id_) == 0; }

Status Trap::Write(uint64_t address, ByteView bytes) const {
  const bool waiting = (!interruptible_ || SleepsInCall()) && IsWaiting();
  if (!waiting) return Fail(ESRCH, "the caller has left");
  return thread_.Write(address, bytes);
}

void Trap::PassThrough() const {
  // A carried ioctl is a pwrite64 to the kernel, which would write to the file. So we give the
  // kernel's answer to an unknown ioctl ourselves.
  if (was_carried()) {
    Refuse(thread_.DescribeDescriptor(int_argument(0)) ? ENOTTY : EBADF);
    return;
  }
  seccomp_notif_resp response{.id = id_, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// A thread that a signal has woken still counts as waiting until it gets to run. The kernel would
// accept an answer for it, and then drop that unannounced.
bool Trap::SleepsInCall() const {
  while (thread_.IsRunnable()) {
    if (!IsWaiting()) return false;
    sched_yield();
  }
  return true;
}

bool Trap::Answer(int error) const {
  if (interruptible_ && !SleepsInCall()) return false;
  seccomp_notif_resp response{.id = id_, .error = error};
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

// Adding and answering in one step leaves no moment at which a signal could leak the descriptor.
Result<int> Trap::ReturnDescriptor(int fd, bool close_on_exec) const {
  return AddDescriptor(fd, SECCOMP_ADDFD_FLAG_SEND, 0, close_on_exec);
}

Status Trap::ReplaceDescriptor(int target, int fd, bool close_on_exec) const {
  TRY(AddDescriptor(fd, SECCOMP_ADDFD_FLAG_SETFD, target, close_on_exec));
  return {};
}

Result<int> Trap::AddDescriptor(int fd, uint32_t flags, int target, bool close_on_exec) const {
  seccomp_notif_addfd request{.id = id_,
                              .flags = flags,
                              .srcfd = static_cast<uint32_t>(fd),
                              .newfd = static_cast<uint32_t>(target),
                              .newfd_flags = close_on_exec ? uint32_t{O_CLOEXEC} : 0};
  const int added = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  if (added < 0 && errno == EBADF) errno = EMFILE;  // `target` is past the caller's limit
  if (added < 0) return FailErrno("cannot give the caller a descriptor");
  return added;
}

Listener::Listener(Filter filter) : filter_(std::move(filter)) {
  // From Linux 6.6 the two sides can take turns on one processor. Debian 12's headers predate it.
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  constexpr unsigned long kSyncWakeUp = 1;
  ioctl(fd(), kSetFlags, kSyncWakeUp);
}

std::optional<Trap> Listener::Receive() {
  seccomp_notif call{};
  if (ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return std::nullopt;
  last_caller_.MoveOnTo(static_cast<pid_t>(call.pid));
  return Trap(filter_, call.id, last_caller_, call.data.arch == processor::kAbi32.audit_arch,
              call.data.nr, std::bit_cast<std::array<uint64_t, 6>>(call.data.args));
}

}  // namespace trinity::launcher
