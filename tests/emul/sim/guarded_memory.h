#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <new>

#include "base/bytes.h"

namespace trinity::test {

// Zeroed memory between two forbidden pages. It touches the one behind it, or on request the one in
// front, so a kernel that strays by one byte crashes in any build.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t size, bool at_front = false) {
    const size_t page = getpagesize();
    const size_t usable = RoundUp(size, page);
    const size_t total = usable + 2 * page;
    void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mapping_.reset(start, [total](void* address) { munmap(address, total); });
    std::byte* first = static_cast<std::byte*>(start) + page;
    // qemu-user refuses a length of zero.
    if (usable != 0 && mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    bytes_ = {at_front ? first : first + usable - size, size};
  }

  MutableByteView bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> mapping_;
  MutableByteView bytes_;
};

}  // namespace trinity::test
