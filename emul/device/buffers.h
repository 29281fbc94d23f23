// The buffers of all devices.
//
// A buffer is a sealed memfd that its application owns. We hold a descriptor only while a model or
// a request needs one, so closing it frees it, as on a board. An in-process device can do without
// inotify, and then counts a buffer until its DEALLOC.
//
// A segment may also be a dma-buf of another driver. We know one only while a request holds it. It
// counts as one of its user's buffers, but takes none of the device's memory.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/close_watcher.h"
#include "base/file.h"
#include "emul/run.h"

namespace trinity::emul {

inline constexpr uint64_t kPageBytes = 4096;

class Buffers {
 public:
  static constexpr uint32_t kMaxBuffersPerUser = 8192;

  struct Usage {
    uint64_t bytes = 0;
    uint32_t buffers = 0;
  };

  using OnUsage = std::function<void(uint32_t device, uint64_t bytes)>;

  // `on_usage` is told a device's bytes whenever they change.
  Buffers(Timers& timers, CloseWatcher& watcher, uint64_t limit_per_device, OnUsage on_usage)
      : timers_(timers),
        limit_(limit_per_device),
        on_usage_(std::move(on_usage)),
        watcher_(watcher) {}

  // Sets aside `size` bytes, rounded up to pages, for as long as the maker or its buffer lasts.
  // `companion` lasts as long. Fails with ENOMEM.
  Result<BufferMaker> Reserve(uint32_t device, uid_t uid, uint64_t size,
                              std::shared_ptr<Cleanup> companion = nullptr);

  // Makes a buffer of a memfd that the caller has sized. Returns the bytes that this added.
  Result<uint64_t> Import(uint32_t device, const Caller& caller, int fd);

  // One of our own buffers. Fails with EBADF or EINVAL.
  Result<std::shared_ptr<const Buffer>> Take(Call& call, int fd);

  // The same, or a dma-buf, which can also fail with ENOMEM.
  Result<std::shared_ptr<const Buffer>> TakeSegment(Call& call, int fd);

  // Returns false if the buffer had been marked already.
  bool MarkDeallocated(const Buffer& buffer);

  Usage UsageOf(uint32_t device);

  // None if that file is no buffer.
  std::optional<uint64_t> IdOf(const Inode& inode) const;
  std::set<uint64_t> LivingIds() const;

 private:
  struct Entry {
    uint64_t id;
    uint64_t size;
    Cleanup reservation;
    Cleanup watch;
    std::weak_ptr<const Buffer> reference;
    bool deallocated = false;
  };

  Result<std::shared_ptr<const Buffer>> HoldDmaBuf(uid_t uid, UniqueFd copy, int fd);
  Status CheckBufferCount(uid_t uid);
  void ForgetRecent();
  Status CheckRoom(uint32_t device, uid_t uid, uint64_t size);
  bool FitsEqualShare(uint32_t device, uid_t uid, uint64_t size) const;
  Status Adopt(int memfd, uint64_t size, Cleanup reservation);

  Timers& timers_;
  const uint64_t limit_;
  const OnUsage on_usage_;
  uint64_t next_id_ = 1;
  std::array<Usage, kMaxDevices> usage_{};
  std::array<std::map<uid_t, uint64_t>, kMaxDevices> bytes_of_user_;  // only those who have some
  std::map<uid_t, uint32_t> buffers_of_user_;
  CloseWatcher& watcher_;
  std::map<Inode, Entry> entries_;
  // By user too, since older kernels can give two dma-bufs the same inode number.
  std::map<std::pair<uid_t, Inode>, std::weak_ptr<const Buffer>> dma_bufs_;
  // What was taken in the last moments, by the caller's number for it. A loop of runs names the
  // same buffers each time, and recognising one is much quicker than taking it.
  std::map<int, std::shared_ptr<const Buffer>> recent_;
  Cleanup recent_timer_;
};

}  // namespace trinity::emul
