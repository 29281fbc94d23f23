#include "emul/worker/mapping_cache.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kIdleTime{1000};

}  // namespace

std::shared_ptr<Mapping> MappingCache::Find(const Slice& slice, uint64_t file_id) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(slice.buffer_id);
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  entry.file_id = file_id;
  entry.last_use = std::chrono::steady_clock::now();
  return entry.mapping;
}

Result<std::shared_ptr<Mapping>> MappingCache::Add(const Slice& slice, int fd, uint64_t file_id) {
  auto mapping = std::make_shared<Mapping>(TRY(Mapping::Create(fd, slice.buffer_size)));
  const std::scoped_lock lock(mutex_);
  entries_[slice.buffer_id] = {mapping, file_id, std::chrono::steady_clock::now()};
  return mapping;
}

void MappingCache::Tend(const Channel& channel) {
  for (;; DropIdle()) {
    if (!channel.WaitForMessage(kIdleTime.count())) continue;
    Forget forget{};
    if (!channel.Receive(MutableBytesOf(forget))) return;
    Drop(forget);
    if (forget.what == Forget::What::kEverything) channel.Send(BytesOf(std::byte{}));
  }
}

void MappingCache::Drop(const Forget& forget) {
  const std::scoped_lock lock(mutex_);
  switch (forget.what) {
    case Forget::What::kBuffer:
      entries_.erase(forget.id);
      break;
    case Forget::What::kFile:
      std::erase_if(entries_, [&](const auto& item) { return item.second.file_id == forget.id; });
      break;
    case Forget::What::kEverything:
      entries_.clear();
      break;
  }
}

void MappingCache::DropIdle() {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    // A run that takes longer than the idle time still counts as using its buffers.
    if (entry.mapping.use_count() > 1) entry.last_use = now;
  }
  std::erase_if(entries_, [&](const auto& item) { return now - item.second.last_use > kIdleTime; });
}

}  // namespace trinity::emul
