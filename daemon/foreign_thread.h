#pragma once

#include <optional>

#include "base/kernel_tick.h"
#include "daemon/proc_file.h"
#include "ioctl/call.h"

namespace trinity {

// Another process's thread, blocked in a call of ours: its identity, memory and descriptors.
// All but the identity need the right to trace it.
class ForeignThread {
 public:
  explicit ForeignThread(pid_t tid) : tid_(tid) {}

  pid_t tid() const { return tid_; }

  // For the next call. If that has the same thread id, this keeps the files, which are slow to
  // open, and forgets the identity, which may have changed.
  void MoveOnTo(pid_t tid);

  // It is looked up once for each call.
  Result<Identity> Identify();

  Call::State CheckState() const;
  uint64_t BlockedSignals() const;

  // Whether the thread is on a processor or waiting for one, rather than asleep.
  bool IsRunnable() const;

  // The text of /proc/TID/fdinfo/FD, until the next call. ENOENT if `fd` is not open.
  Result<std::string_view> DescribeDescriptor(int fd) const;

  // Whether reading or writing there is sure not to wait: the pages are in memory, and for a write
  // belong to no file.
  bool IsAtHand(UserRange range, bool for_writing) const;

  // These fail with EFAULT for a bad address. They can block, since the memory may be a mapped
  // file.
  Result<Bytes> Read(UserRange range) const;
  Status Write(uint64_t address, ByteView bytes) const;

  // A copy with the same access mode, whatever kind of file it is. EBADF if `fd` is not open.
  Result<UniqueFd> CopyDescriptor(int fd);

  bool IsSameOpen(int fd, int ours) const;

 private:
  Result<std::string_view> ReadStatus() const;
  bool IsStill(const Identity& known) const;
  Status OpenPidfd();

  pid_t tid_;
  std::optional<Identity> identity_;
  struct Pidfd {
    UniqueFd fd;
    bool names_thread = false;  // so that it goes stale before the thread id is reused
  };
  std::shared_ptr<Pidfd> pidfd_ = std::make_shared<Pidfd>();
  struct Files {
    ProcFile status;
    ProcFile descriptor;
    ProcFile syscall;
    ProcFile name;
    std::optional<Identity> last_identity;
    // The page that IsAtHand last found private and in memory. A loop of calls uses the same page
    // of its stack each time, so that finding is trusted for one kernel tick.
    uint64_t private_page = 0;
    KernelTick private_page_seen;
  };
  std::shared_ptr<Files> files_ = std::make_shared<Files>();
};

// EINVAL unless `copy` is a memfd that is open for reading and writing, or a dma-buf. `fd` is the
// caller's number for it. Unlike fstat, this asks no file system, so it cannot block.
Status CheckIsUsableMemory(const UniqueFd& copy, int fd);

}  // namespace trinity
