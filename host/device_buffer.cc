#include "host/device_buffer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "base/file.h"
#include "host/buffer_watch.h"
#include "host/c_values.h"
#include "host/checks.h"
#include "host/dma_bufs.h"
#include "host/memory_checkers.h"

namespace trinity::host {
namespace {

// The segment table holds offsets of 32 bits.
constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 32;

struct LiveBuffers {
  std::mutex mutex;
  std::set<DeviceBuffer*> all;
};

// Null without KeepFromChildren. Never destroyed, since threads may outlast the program's exit.
LiveBuffers* live_buffers = nullptr;

Result<UniqueFd> ImportMemfd(const DeviceNode& node, uint64_t size) {
  UniqueFd fd = TRY(CreateMemfd("triv2-buffer"));
  if (ftruncate(fd.get(), static_cast<off_t>(size)) != 0) return FailErrno("cannot size a memfd");
  int32_t number = fd.get();
  TRY(node.Send(ioctls::kEmulImport, number));
  return fd;
}

Result<UniqueFd> AllocateDescriptor(const DeviceNode& node, uint64_t size) {
  // The service hands a descriptor over with ptrace, which a debugger's claim on us rules out. It
  // logs each refusal, so one is enough.
  static std::atomic<bool> hand_over_refused = false;
  if (hand_over_refused) return ImportMemfd(node, size);
  trinity_ioctl_hwmem request{.type = TRINITY_HWMEM_DMA_IOMMU, .size = size};
  const Result<int> fd = node.Send(ioctls::kHwmemAlloc, request);
  if (fd) return UniqueFd(*fd);
  if (fd.error().code == EPERM) {
    Result<UniqueFd> imported = ImportMemfd(node, size);
    hand_over_refused = imported.has_value();
    return imported;
  }
  return Fail(fd.error().code, "cannot allocate {} bytes of device memory: {}", size,
              fd.error().reason);
}

Result<Region> Slice(SharedBuffer buffer, uint64_t offset, uint64_t size) {
  if (!RangeFits(offset, size, buffer->bytes().size())) {
    return Fail(EINVAL, "{} bytes at offset {} leave a device buffer of {} bytes", size, offset,
                buffer->bytes().size());
  }
  return Region{buffer->bytes().subspan(offset, size), std::move(buffer)};
}

Result<Region> ReadWholeFile(const char* path, uint64_t size) {
  if (path == nullptr) return Fail(EINVAL, "a BUFFER_FILE has a null filepath");
  Result<Bytes> contents = ReadFile(path, std::min(size, kMaxBufferBytes));
  if (contents ? contents->size() != size : contents.error().code == EFBIG) {
    return Fail(EINVAL, "{} does not have the {} bytes that its buffer's size says", path, size);
  }
  return Region::Of(TRY(std::move(contents)));
}

Failure UnknownType(const generic_buffer& buffer) {
  return Fail(EINVAL, "a buffer's type is {}, not BUFFER_MAPPED, BUFFER_DMABUF or BUFFER_FILE",
              NumberOf(buffer.type));
}

// Cleaning marks the structure, but not the copies that the application has made of it.
std::optional<BufferWatch::Cleaned> CleanedBufferOf(const generic_buffer& buffer) {
  const auto address = reinterpret_cast<uintptr_t>(buffer.addr);
  return BufferWatch::FindCleaned([&](const BufferWatch::Cleaned& each) {
    if (address == 0) return buffer.dmabuf == -1 && buffer.size <= each.bytes_asked;
    return address - reinterpret_cast<uintptr_t>(each.address) < each.bytes_asked;
  });
}

}  // namespace

Result<SharedBuffer> DeviceBuffer::Allocate(const SharedNode& node, uint64_t size) {
  if (size > kMaxBufferBytes) return Fail(ENOMEM, "a buffer of {} bytes exceeds 4 GiB", size);
  // Rounded here, as the driver's statistics count allocations as asked but releases in pages.
  size = RoundUp(std::max<uint64_t>(size, 1), kPageSize);
  UniqueFd fd = TRY(AllocateDescriptor(*node, size));
  NoteBuffer(*node, TRINITY_EMUL_NOTE_OWN_BUFFER, fd.get());
  return Map(node, std::move(fd), size);
}

Result<SharedBuffer> DeviceBuffer::Borrow(int fd) {
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  struct stat info{};
  if (!copy || TEMP_FAILURE_RETRY(fstat(copy.get(), &info)) != 0) {
    return FailErrno("cannot use descriptor {} as a BUFFER_DMABUF", fd);
  }
  if (info.st_size <= 0 || std::cmp_greater(info.st_size, kMaxBufferBytes)) {
    return Fail(EINVAL, "descriptor {} is not a device buffer", fd);
  }
  return Map(nullptr, std::move(copy), info.st_size);
}

Result<SharedBuffer> DeviceBuffer::Map(SharedNode owner, UniqueFd fd, uint64_t size) {
  auto buffer = std::make_shared<DeviceBuffer>(std::move(owner), std::move(fd));
  buffer->inode_ = TRY(InodeOf(buffer->fd()));
  buffer->mapping_ = TRY(Mapping::Create(buffer->fd(), size, !IsReadOnlyDmaBuf(buffer->fd())));
  if (live_buffers != nullptr) {
    const std::scoped_lock lock(live_buffers->mutex);
    live_buffers->all.insert(buffer.get());
  }
  return buffer;
}

void DeviceBuffer::KeepFromChildren() {
  live_buffers = new LiveBuffers;
  const auto in_child = [] {
    for (DeviceBuffer* buffer : std::exchange(live_buffers->all, {})) {
      buffer->mapping_ = {};
      buffer->fd_ = {};
    }
    live_buffers->mutex.unlock();
  };
  pthread_atfork([] { live_buffers->mutex.lock(); }, [] { live_buffers->mutex.unlock(); },
                 in_child);
}

DeviceBuffer::~DeviceBuffer() {
  if (live_buffers != nullptr) {
    const std::scoped_lock lock(live_buffers->mutex);
    live_buffers->all.erase(this);
  }
  if (!owner_) return;
  // If this fails, closing the descriptor frees the memory all the same.
  trinity_ioctl_hwmem request{.dbuf_fd = fd()};
  std::ignore = owner_->Send(ioctls::kHwmemDealloc, request);
}

Region Region::Of(Bytes contents) {
  auto heap = std::make_shared<Bytes>(std::move(contents));
  return {.bytes = *heap, .heap = std::move(heap)};
}

bool Overlap(const Region& one, const Region& other) {
  const bool in_one_file =
      one.device && other.device && one.device->inode() == other.device->inode();
  const auto start_of = [&](const Region& region) -> uint64_t {
    return in_one_file ? region.DeviceOffset() : reinterpret_cast<uintptr_t>(region.bytes.data());
  };
  return start_of(one) < start_of(other) + other.bytes.size() &&
         start_of(other) < start_of(one) + one.bytes.size();
}

Status BufferPool::Allocate(generic_buffer& buffer) {
  if (NumberOf(buffer.type) > BUFFER_FILE) return UnknownType(buffer);
  if (buffer.type == BUFFER_FILE) return {};
  if (buffer.size == 0) return Fail(EINVAL, "a buffer's size is 0");
  SharedBuffer memory = TRY(DeviceBuffer::Allocate(node_, buffer.size));
  std::shared_ptr<BufferWatch> watch;
  if (HasChecks(*node_)) watch = TRY(BufferWatch::Create(node_, memory, buffer.size));
  const MutableByteView pages = watch ? watch->pages() : memory->bytes();
  buffer.addr = pages.data();
  buffer.dmabuf = memory->fd();
  buffer.offset = 0;
  NoteBuffer(*node_, TRINITY_EMUL_NOTE_BUFFER, memory->fd(), buffer.addr, buffer.size);
  AnnounceAllocation(pages, buffer.size);
  Cleanup end_watch([pages, watch] {
    AnnounceRelease(pages);
    if (watch) watch->Clean();
  });
  const std::scoped_lock lock(mutex_);
  buffers_.emplace(reinterpret_cast<uintptr_t>(buffer.addr),
                   Allocation{std::move(memory), std::move(end_watch)});
  return {};
}

Status BufferPool::Release(generic_buffer& buffer) {
  if (NumberOf(buffer.type) > BUFFER_FILE) return UnknownType(buffer);
  if (buffer.type == BUFFER_FILE) return {};
  if (const std::scoped_lock lock(mutex_);
      buffers_.erase(reinterpret_cast<uintptr_t>(buffer.addr)) != 0) {
    buffer.addr = nullptr;
    buffer.dmabuf = -1;
    return {};
  }
  if (const auto cleaned = CleanedBufferOf(buffer)) {
    ReportMistake(*node_,
                  {.kind = TRINITY_EMUL_DOUBLE_FREE,
                   .message = fmt::format("The buffer of {} bytes has already been freed by {}.",
                                          cleaned->bytes_asked, cleaned->call),
                   .advice = "clean each buffer once. A copy of its structure is the same buffer.",
                   .address = cleaned->address});
  }
  return Fail(EINVAL, "the buffer was not allocated through this handle, or is already clean");
}

Result<std::optional<Region>> BufferPool::ResolveCleaned(const generic_buffer& buffer) const {
  const bool is_mapped = NumberOf(buffer.type) == BUFFER_MAPPED;
  if (!is_mapped && NumberOf(buffer.type) != BUFFER_DMABUF) return std::nullopt;
  const std::optional<BufferWatch::Cleaned> cleaned = CleanedBufferOf(buffer);
  // The descriptor counts, and the address may be left from an earlier use of the structure.
  if (!cleaned || (!is_mapped && fcntl(buffer.dmabuf, F_GETFD) >= 0)) return std::nullopt;
  // The device reports that one when it is submitted.
  if (SharedBuffer held = cleaned->memory.lock(); held && is_mapped && buffer.addr != nullptr) {
    return TRY(Slice(std::move(held), static_cast<std::byte*>(buffer.addr) - cleaned->address,
                     buffer.size));
  }
  ReportMistake(*node_,
                {.kind = TRINITY_EMUL_USE_AFTER_FREE,
                 .message = fmt::format("The call names a buffer of {} bytes that {} has freed.",
                                        cleaned->bytes_asked, cleaned->call),
                 .advice = "clean a buffer only after the last call that names it.",
                 .address = cleaned->address});
  return Fail(is_mapped ? EINVAL : EBADF, "the buffer has been cleaned");
}

Result<Region> BufferPool::Resolve(const generic_buffer& buffer) const {
  if (HasChecks(*node_)) {
    if (std::optional<Region> held = TRY(ResolveCleaned(buffer))) return *std::move(held);
  }
  switch (NumberOf(buffer.type)) {
    case BUFFER_MAPPED:
      return ResolveAddress(buffer.addr, buffer.size);
    case BUFFER_DMABUF:
      return Slice(TRY(DeviceBuffer::Borrow(buffer.dmabuf)), buffer.offset, buffer.size);
    case BUFFER_FILE:
      return ReadWholeFile(buffer.filepath, buffer.size);
    default:
      return UnknownType(buffer);
  }
}

Result<Region> BufferPool::ResolveAddress(void* address, uint64_t size) const {
  if (address == nullptr) return Fail(EINVAL, "a BUFFER_MAPPED has a null addr");
  const auto number = reinterpret_cast<uintptr_t>(address);
  const std::scoped_lock lock(mutex_);
  const auto around = buffers_.lower_bound(number);
  if (around != buffers_.end() && number - around->first < around->second.memory->bytes().size()) {
    return Slice(around->second.memory, number - around->first, size);
  }
  const size_t length = std::min<uint64_t>(size, SIZE_MAX);
  return Region{.bytes = {static_cast<std::byte*>(address), length}};
}

}  // namespace trinity::host
