#include "emul/device/profile_map.h"

namespace trinity::emul {

Cleanup ProfileMap::Insert(int32_t req_id, StoredProfile profile) {
  const auto entry = entries_.emplace(req_id, std::make_shared<StoredProfile>(std::move(profile)));
  return Cleanup([this, entry] { entries_.erase(entry); });
}

Result<std::shared_ptr<StoredProfile>> ProfileMap::Find(int32_t req_id, const Identity& reader,
                                                        uint32_t device) const {
  const auto closeness = [&](const StoredProfile& profile) {
    return std::pair(profile.pid == reader.pid, profile.device == device);
  };
  std::shared_ptr<StoredProfile> best;
  for (auto [entry, end] = entries_.equal_range(req_id); entry != end; ++entry) {
    const StoredProfile& profile = *entry->second;
    if (reader.MaySee(profile.uid) && (!best || closeness(profile) >= closeness(*best))) {
      best = entry->second;
    }
  }
  if (best) return best;
  return Fail(ENOENT, "no profile of request {}: it has not ended, or newer ones took its place",
              req_id);
}

std::shared_ptr<StoredProfile> ProfileMap::FindNewest(int32_t req_id, const Identity& reader,
                                                      uint32_t device) const {
  std::shared_ptr<StoredProfile> newest;
  for (auto [entry, end] = entries_.equal_range(req_id); entry != end; ++entry) {
    if (entry->second->device == device && reader.MaySee(entry->second->uid)) {
      newest = entry->second;
    }
  }
  return newest;
}

}  // namespace trinity::emul
