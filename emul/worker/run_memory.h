#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/cleanup.h"
#include "emul/worker/mapping_cache.h"

namespace trinity::emul {

// The mappings that one run uses, for as long as this object lives.
class RunMemory {
 public:
  using FetchDescriptors = std::function<std::vector<UniqueFd>()>;

  // `fetch` gets the run's descriptors from the device. It is called at most once.
  RunMemory(MappingCache& cache, uint64_t file_id, FetchDescriptors fetch)
      : cache_(cache), file_id_(file_id), fetch_(std::move(fetch)) {}

  // A dma-buf may make this wait for another device.
  Result<MutableByteView> Map(const Slice& slice);

 private:
  struct MappedDmaBuf {
    Mapping mapping;
    Cleanup access;
  };

  int DescriptorOf(const Slice& slice);
  Result<MutableByteView> MapMemfd(const Slice& slice);
  Result<MutableByteView> MapDmaBuf(const Slice& slice);

  MappingCache& cache_;
  const uint64_t file_id_;
  const FetchDescriptors fetch_;
  std::vector<UniqueFd> descriptors_;
  std::vector<std::shared_ptr<Mapping>> memfds_;
  // Never cached: nobody tells us when the application is done with one, and a camera may be unable
  // to free its buffers while they are mapped.
  std::map<uint64_t, MappedDmaBuf> dma_bufs_;
};

}  // namespace trinity::emul
