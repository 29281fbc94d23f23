#pragma once

#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "tests/support/catch.h"
#include "tests/support/raw_client.h"

namespace trinity::test {

inline constexpr uint64_t kFrameBytes = 16384;

// A real dma-buf from udmabuf. The mapping is of the memfd under it, so it holds no reference.
inline RawBuffer MakeFrame() {
  const UniqueFd memfd = Must(CreateMemfd("frame"));
  REQUIRE(ftruncate(memfd.get(), kFrameBytes) == 0);
  REQUIRE(fcntl(memfd.get(), F_ADD_SEALS, F_SEAL_SHRINK) == 0);
  udmabuf_create request{static_cast<uint32_t>(memfd.get()), UDMABUF_FLAGS_CLOEXEC, 0, kFrameBytes};
  const UniqueFd maker(open("/dev/udmabuf", O_RDWR | O_CLOEXEC));
  UniqueFd frame(ioctl(maker.get(), UDMABUF_CREATE, &request));
  REQUIRE(frame);
  return {std::move(frame), Must(Mapping::Create(memfd.get(), kFrameBytes))};
}

// A dma-buf of zeros with this access mode. Video4Linux exports read-only ones by default.
inline UniqueFd MakeHeapBuffer(uint32_t access_mode) {
  dma_heap_allocation_data request{.len = kFrameBytes, .fd_flags = access_mode | O_CLOEXEC};
  const UniqueFd heap(open("/dev/dma_heap/system", O_RDONLY | O_CLOEXEC));
  REQUIRE(ioctl(heap.get(), DMA_HEAP_IOCTL_ALLOC, &request) == 0);
  return UniqueFd(static_cast<int>(request.fd));
}

// How many descriptors and mappings of the dma-buf there are, in all processes.
inline int CountReferences(const UniqueFd& dma_buf) {
  const std::string info(
      AsText(Must(ReadFile(fmt::format("/proc/self/fdinfo/{}", dma_buf.get()), 4096))));
  return std::stoi(info.substr(info.find("count:") + 6));
}

}  // namespace trinity::test
