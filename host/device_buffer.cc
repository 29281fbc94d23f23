#include "host/device_buffer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "base/file.h"
#include "host/c_values.h"
#include "host/checks.h"
#include "host/run_watch.h"

namespace trinity::host {
namespace {

// The segment table holds offsets of 32 bits.
constexpr uint64_t kMaxBufferBytes = uint64_t{1} << 32;
constexpr size_t kMaxCleanedRemembered = 256;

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
  buffer->mapping_ = TRY(Mapping::Create(buffer->fd(), size));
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
  buffer.addr = memory->bytes().data();
  buffer.dmabuf = memory->fd();
  buffer.offset = 0;
  NoteBuffer(*node_, TRINITY_EMUL_NOTE_BUFFER, memory->fd());
  const std::scoped_lock lock(mutex_);
  buffers_.emplace(reinterpret_cast<uintptr_t>(buffer.addr),
                   Allocation{std::move(memory), buffer.size});
  return {};
}

Status BufferPool::Release(generic_buffer& buffer) {
  if (NumberOf(buffer.type) > BUFFER_FILE) return UnknownType(buffer);
  if (buffer.type == BUFFER_FILE) return {};
  const std::scoped_lock lock(mutex_);
  const auto released = buffers_.extract(reinterpret_cast<uintptr_t>(buffer.addr));
  if (!released) {
    if (const Cleaned* cleaned = FindCleaned(buffer)) {
      ReportMistake(
          *node_,
          {.kind = TRINITY_EMUL_DOUBLE_FREE,
           .message = fmt::format("The buffer of {} bytes has already been freed by {}.",
                                  cleaned->bytes_asked, cleaned->call),
           .advice = "clean each buffer once. A copy of its structure is the same buffer."});
    }
    return Fail(EINVAL, "the buffer was not allocated through this handle, or is already clean");
  }
  if (HasChecks(*node_)) {
    const DeviceBuffer& memory = *released.mapped().memory;
    RunWatch::CheckCleaning(*node_, memory);
    memory.MarkCleaned();
    NoteBuffer(*node_, TRINITY_EMUL_NOTE_OWN_BUFFER, memory.fd());
    if (cleaned_.size() == kMaxCleanedRemembered) cleaned_.pop_back();
    cleaned_.push_front({buffer.addr, released.mapped().bytes_asked, current_call});
  }
  buffer.addr = nullptr;
  buffer.dmabuf = -1;
  return {};
}

// Release marks the structure, but not the copies that the application has made of it.
const BufferPool::Cleaned* BufferPool::FindCleaned(const generic_buffer& buffer) const {
  const auto found = std::ranges::find_if(cleaned_, [&](const Cleaned& each) {
    if (buffer.addr != nullptr) return buffer.addr == each.address;
    return buffer.dmabuf == -1 && buffer.size <= each.bytes_asked;
  });
  return found != cleaned_.end() ? &*found : nullptr;
}

void BufferPool::CheckUse(const generic_buffer& buffer) const {
  const bool is_mapped = NumberOf(buffer.type) == BUFFER_MAPPED;
  if (!is_mapped && NumberOf(buffer.type) != BUFFER_DMABUF) return;
  for (const auto& [address, allocation] : buffers_) {
    const uint64_t offset =
        is_mapped ? reinterpret_cast<uintptr_t>(buffer.addr) - address : buffer.offset;
    const DeviceBuffer& memory = *allocation.memory;
    if (is_mapped ? offset >= memory.bytes().size() : buffer.dmabuf != memory.fd()) continue;
    if (RangeFits(offset, buffer.size, allocation.bytes_asked)) return;
    return ReportMistake(
        *node_,
        {.kind = TRINITY_EMUL_SHORT_BUFFER,
         .subject = std::to_string(buffer.size),
         .message = fmt::format(
             "The call uses {} bytes from byte {} of a buffer, but only {} bytes were asked for.",
             buffer.size, offset, allocation.bytes_asked),
         .advice = "allocate all that you use. Only rounding to pages hides this.",
         .fd = memory.fd()});
  }
  // An address that is mapped again belongs to something new.
  const Cleaned* cleaned = is_mapped || buffer.dmabuf == -1 ? FindCleaned(buffer) : nullptr;
  if (cleaned == nullptr || msync(buffer.addr, 1, MS_ASYNC) == 0) return;
  ReportMistake(*node_,
                {.kind = TRINITY_EMUL_USE_AFTER_FREE,
                 .message = fmt::format("The call names a buffer of {} bytes that {} has freed.",
                                        cleaned->bytes_asked, cleaned->call),
                 .advice = "clean a buffer only after the last call that names it."});
}

Result<Region> BufferPool::Resolve(const generic_buffer& buffer) const {
  if (HasChecks(*node_)) {
    const std::scoped_lock lock(mutex_);
    CheckUse(buffer);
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
