#pragma once

#include <optional>

#include "daemon/proc_file.h"
#include "ioctl/caller.h"

namespace trinity {

// Another process's thread, blocked in a call of ours: its identity, memory and descriptors.
// All but the identity need the right to trace it.
class CallingThread {
 public:
  explicit CallingThread(pid_t tid) : tid_(tid) {}

  pid_t tid() const { return tid_; }

  // For a later call with the same thread id: keeps the files, which are slow to open, and forgets
  // the identity, which may have changed.
  CallingThread Again() const;

  // Looked up once.
  Result<Identity> Identify();

  Caller::State CheckState() const;
  uint64_t BlockedSignals() const;

  // Whether it is on a processor or waiting for one, as of the last moment that can be had.
  bool IsRunnable() const;

  // The text of /proc/TID/fdinfo/FD. ENOENT if `fd` is not open.
  Result<std::string> DescribeDescriptor(int fd) const;

  // These fail with EFAULT for a bad address. They can block, since the memory may be a mapped
  // file.
  Result<Bytes> Read(UserRange range) const;
  Status Write(uint64_t address, ByteView bytes) const;

  // A copy with the same access mode, whatever kind of file it is. EBADF if `fd` is not open.
  Result<UniqueFd> CopyDescriptor(int fd);

 private:
  Result<std::string> ReadStatus() const;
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
  };
  std::shared_ptr<Files> files_ = std::make_shared<Files>();
};

// EINVAL unless `copy` is shared memory, open for reading and writing. `fd` is the caller's number
// for it. Unlike fstat, this asks no file system, so it cannot block.
Status CheckIsWritableMemfd(const UniqueFd& copy, int fd);

}  // namespace trinity
