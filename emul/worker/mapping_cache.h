#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/channel.h"
#include "base/mapping.h"
#include "emul/protocol.h"

namespace trinity::emul {

// A worker's mappings of buffers. Mapping a model's weights afresh can take as long as running it,
// but a mapping keeps a buffer from being freed, so none is kept for long.
class MappingCache {
 public:
  // Null if the slice's buffer is not mapped.
  std::shared_ptr<Mapping> Find(const Slice& slice, uint64_t file_id);

  Result<std::shared_ptr<Mapping>> Add(const Slice& slice, int fd, uint64_t file_id);

  // Drops what the device says to, and what lies idle. Meant for a thread of its own, so that
  // memory comes back during a long run too. Returns when the device has gone.
  void Tend(const Channel& channel);

 private:
  struct Entry {
    std::shared_ptr<Mapping> mapping;
    uint64_t file_id = 0;
    std::chrono::steady_clock::time_point last_use;
  };

  void Drop(const Forget& forget);
  void DropIdle();

  std::mutex mutex_;
  std::unordered_map<uint64_t, Entry> entries_;
};

}  // namespace trinity::emul
