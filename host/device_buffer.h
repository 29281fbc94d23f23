// Memory that both the device and this process can reach.
#pragma once

#include <typedef.h>

#include <map>
#include <memory>
#include <mutex>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/mapping.h"
#include "base/unique_fd.h"
#include "ioctl/device_node.h"

namespace trinity::host {

inline constexpr uint64_t kPageSize = 4096;

// Shared, since closing the node would drop the models that running requests still need.
using SharedNode = std::shared_ptr<const DeviceNode>;

class DeviceBuffer;
using SharedBuffer = std::shared_ptr<const DeviceBuffer>;

class DeviceBuffer {
 public:
  // Zero-filled whole pages, at least one.
  static Result<SharedBuffer> Allocate(const SharedNode& node, uint64_t size);

  // A buffer that the application allocated, and may close while we still use it.
  static Result<SharedBuffer> Borrow(int fd);

  // Has each forked child unmap and close the buffers that are made from now on, so that it does
  // not keep their memory alive. Call it once, before any other thread makes a buffer, and only if
  // no child will use or destroy one.
  static void KeepFromChildren();

  DeviceBuffer(SharedNode owner, UniqueFd fd) : owner_(std::move(owner)), fd_(std::move(fd)) {}
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  int fd() const { return fd_.get(); }
  MutableByteView bytes() const { return mapping_.bytes(); }
  const Inode& inode() const { return inode_; }

 private:
  static Result<SharedBuffer> Map(SharedNode owner, UniqueFd fd, uint64_t size);

  SharedNode owner_;  // null if borrowed
  UniqueFd fd_;
  Inode inode_{};
  Mapping mapping_;
};

// Some bytes, and what keeps them alive. With neither owner they are the application's own.
struct Region {
  MutableByteView bytes;
  SharedBuffer device;
  std::shared_ptr<Bytes> heap;

  static Region Of(SharedBuffer buffer) { return {buffer->bytes(), std::move(buffer)}; }
  static Region Of(Bytes contents);

  uint32_t DeviceOffset() const { return bytes.data() - device->bytes().data(); }
};

// Whether they have a byte in common, also through two mappings of one device buffer.
bool Overlap(const Region& one, const Region& other);

// The buffers that an application has allocated through one handle. Safe on any thread.
class BufferPool {
 public:
  explicit BufferPool(SharedNode node) : node_(std::move(node)) {}

  Status Allocate(generic_buffer& buffer);
  Status Release(generic_buffer& buffer);

  // What an application's description refers to. A file is read, up to the described size.
  Result<Region> Resolve(const generic_buffer& buffer) const;

 private:
  struct Allocation {
    SharedBuffer memory;
    Cleanup watch;  // ends what the checks and the sanitizers know of it
  };

  Result<Region> ResolveAddress(void* address, uint64_t size) const;
  // For the checks. It gives the memory of a cleaned buffer that a request still holds.
  Result<std::optional<Region>> ResolveCleaned(const generic_buffer& buffer) const;

  SharedNode node_;
  mutable std::mutex mutex_;
  // Highest address first, so that lower_bound finds the buffer around an address.
  std::map<uintptr_t, Allocation, std::greater<>> buffers_;
};

}  // namespace trinity::host
