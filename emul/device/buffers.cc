#include "emul/device/buffers.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/dma_buf.h"
#include "base/text.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kRecentTime{10};

}  // namespace

// Each user has only a share of the memory. Buffers cannot be taken back, so one user who filled
// the device would shut out all others.
bool Buffers::FitsEqualShare(uint32_t device, uid_t uid, uint64_t size) const {
  const std::map<uid_t, uint64_t>& holders = bytes_of_user_[device];
  const auto own = holders.find(uid);
  if (own == holders.end()) return size <= limit_ / (holders.size() + 1);
  return RangeFits(own->second, size, limit_ / holders.size());
}

Status Buffers::CheckRoom(uint32_t device, uid_t uid, uint64_t size) {
  const uint64_t used = UsageOf(device).bytes;
  if (!RangeFits(used, size, limit_) && !FitsEqualShare(device, uid, size)) {
    return Fail(ENOMEM, "{} of the device's {} are in use; free some, or raise main.resv_mem_size",
                FormatBytes(used), FormatBytes(limit_));
  }
  return CheckBufferCount(uid);
}

Status Buffers::CheckBufferCount(uid_t uid) {
  if (buffers_of_user_[uid] >= kMaxBuffersPerUser) {
    return Fail(ENOMEM, "this user has {} buffers, which is the limit", kMaxBuffersPerUser);
  }
  return {};
}

Result<BufferMaker> Buffers::Reserve(uint32_t device, uid_t uid, uint64_t size,
                                     std::shared_ptr<Cleanup> companion) {
  if (size == 0 || size > limit_) {
    return Fail(ENOMEM, "a buffer has from 1 byte to {} (main.resv_mem_size)", FormatBytes(limit_));
  }
  size = RoundUp(size, kPageBytes);
  TRY(CheckRoom(device, uid, size));
  Usage& usage = usage_[device];
  usage = {usage.bytes + size, usage.buffers + 1};
  ++buffers_of_user_[uid];
  bytes_of_user_[device][uid] += size;
  on_usage_(device, usage.bytes);
  auto reservation = std::make_shared<Cleanup>(
      [this, &usage, device, uid, size, companion = std::move(companion)] {
        --buffers_of_user_[uid];
        bytes_of_user_[device][uid] -= size;
        if (bytes_of_user_[device][uid] == 0) bytes_of_user_[device].erase(uid);
        usage = {usage.bytes - size, usage.buffers - 1};
        on_usage_(device, usage.bytes);
      });
  return
      [this, size, reservation](int memfd) { return Adopt(memfd, size, std::move(*reservation)); };
}

Status Buffers::Adopt(int memfd, uint64_t size, Cleanup reservation) {
  // The application's other threads can reach the file too, so its size counts only once sealed.
  constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
  struct stat info{};
  if (ftruncate(memfd, static_cast<off_t>(size)) != 0 || fcntl(memfd, F_ADD_SEALS, kSeals) != 0 ||
      fstat(memfd, &info) != 0) {
    return Fail(ENOMEM, "{}", FailErrno("cannot size and seal the buffer").value().reason);
  }
  if (std::cmp_not_equal(info.st_size, size)) return Fail(EINVAL, "the buffer was resized");

  const Inode inode(info.st_dev, info.st_ino);
  Result<Cleanup> watch;
  if (watcher_.started()) {
    watch = watcher_.WatchLastClose(memfd, [this, inode] { entries_.erase(inode); });
  }
  if (!watch) return Fail(ENOMEM, "{}", watch.error().reason);
  entries_[inode] = {next_id_++, size, std::move(reservation), std::move(*watch)};
  return {};
}

Result<uint64_t> Buffers::Import(uint32_t device, const Caller& caller, int fd) {
  const UniqueFd memfd = TRY(caller.call.TakeMemory(fd));
  if (entries_.contains(TRY(InodeOf(memfd.get())))) return 0;
  // Huge pages are refused because touching them can fault.
  struct stat info{};
  struct statfs filesystem{};
  const int seals = fcntl(memfd.get(), F_GET_SEALS);
  if (fstat(memfd.get(), &info) != 0 || fstatfs(memfd.get(), &filesystem) != 0 ||
      filesystem.f_type != TMPFS_MAGIC || info.st_size == 0 || info.st_size % kPageBytes != 0 ||
      (seals & (F_SEAL_SEAL | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0) {
    return Fail(EINVAL,
                "only a memfd of whole pages, made with MFD_ALLOW_SEALING, can be imported");
  }
  const BufferMaker make = TRY(Reserve(device, caller.uid, info.st_size));
  TRY(make(memfd.get()));
  return info.st_size;
}

Result<std::shared_ptr<const Buffer>> Buffers::Take(Call& call, int fd) {
  std::shared_ptr<const Buffer> buffer = TRY(TakeSegment(call, fd));
  if (buffer->kind == BufferKind::kMemfd) return buffer;
  return Fail(
      EINVAL,
      "descriptor {} is another driver's dma-buf, which can be only a segment; use a buffer "
      "from HWMEM_ALLOC here",
      fd);
}

Result<std::shared_ptr<const Buffer>> Buffers::HoldDmaBuf(uid_t uid, UniqueFd copy, int fd) {
  const std::pair key(uid, TRY(InodeOf(copy.get())));
  if (const auto held = dma_bufs_.find(key); held != dma_bufs_.end()) return held->second.lock();
  const int access = fcntl(copy.get(), F_GETFL) & O_ACCMODE;
  const off_t size = lseek(copy.get(), 0, SEEK_END);
  if (size <= 0 || (access != O_RDONLY && access != O_RDWR)) {
    return Fail(EINVAL, "descriptor {} is a dma-buf that cannot be read; export it with O_RDWR",
                fd);
  }
  TRY(CheckBufferCount(uid));
  ++buffers_of_user_[uid];
  struct Held {
    Buffer buffer;
    Cleanup forget;
  };
  const BufferKind kind = access == O_RDWR ? BufferKind::kDmaBuf : BufferKind::kReadOnlyDmaBuf;
  const auto held = std::make_shared<Held>(
      Held{{next_id_++, static_cast<uint64_t>(size), std::move(copy), kind}, Cleanup([this, key] {
             --buffers_of_user_[key.first];
             dma_bufs_.erase(key);
           })});
  std::shared_ptr<const Buffer> buffer(held, &held->buffer);
  dma_bufs_[key] = buffer;
  return buffer;
}

Result<std::shared_ptr<const Buffer>> Buffers::TakeSegment(Call& call, int fd) {
  const auto recent = recent_.find(fd);
  if (recent != recent_.end() && call.IsSameOpen(fd, recent->second->fd.get())) {
    return recent->second;
  }
  UniqueFd copy = TRY(call.TakeMemory(fd));
  const auto found = entries_.find(TRY(InodeOf(copy.get())));
  if (found == entries_.end()) {
    if (IsDmaBuf(copy.get())) return HoldDmaBuf(TRY(call.Identify()).uid, std::move(copy), fd);
    return Fail(EINVAL,
                "descriptor {} is not from HWMEM_ALLOC, and is no dma-buf either, so a board would "
                "refuse it too; to imitate a camera's buffer, make a dma-buf of this memfd with "
                "/dev/udmabuf, or take one from /dev/dma_heap/system or HWMEM_ALLOC",
                fd);
  }
  Entry& entry = found->second;
  std::shared_ptr<const Buffer> buffer = entry.reference.lock();
  if (!buffer) {
    buffer = std::make_shared<Buffer>(Buffer{entry.id, entry.size, std::move(copy)});
    entry.reference = buffer;
  }
  if (!recent_timer_) recent_timer_ = timers_.After(kRecentTime, [this] { ForgetRecent(); });
  return recent_[fd] = buffer;
}

void Buffers::ForgetRecent() {
  recent_.clear();
  recent_timer_ = {};
}

bool Buffers::MarkDeallocated(const Buffer& buffer) {
  ForgetRecent();
  const auto inode = InodeOf(buffer.fd.get());
  if (!inode) return false;
  if (!watcher_.started()) return entries_.erase(*inode) != 0;
  return !std::exchange(entries_.at(*inode).deallocated, true);
}

std::optional<uint64_t> Buffers::IdOf(const Inode& inode) const {
  const auto found = entries_.find(inode);
  return found != entries_.end() ? std::optional(found->second.id) : std::nullopt;
}

std::set<uint64_t> Buffers::LivingIds() const {
  std::set<uint64_t> ids;
  for (const auto& [inode, entry] : entries_) ids.insert(entry.id);
  return ids;
}

Buffers::Usage Buffers::UsageOf(uint32_t device) {
  ForgetRecent();
  watcher_.Drain();
  return usage_[device];
}

}  // namespace trinity::emul
