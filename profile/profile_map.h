// The global profile map: the profiles of all devices, keyed by req_id.
#pragma once

#include <map>
#include <memory>

#include "ioctl/caller.h"
#include "profile/profile_files.h"

namespace trinity::profile {

// A profile as the ioctls serve it. The records are triv2_op_profile, which the device never
// parses.
struct ServedProfile {
  int64_t total_cycles = 0;
  int64_t input_footprint = 0;
  int64_t output_footprint = 0;
  std::shared_ptr<const Bytes> records = std::make_shared<Bytes>();  // null once consumed
};

struct StoredProfile : ServedProfile {
  pid_t pid = 0;
  uid_t uid = 0;
  uint32_t device = 0;
  std::unique_ptr<ProfileFile> file;  // may be null
};

class ProfileMap {
 public:
  // The entry lasts until the result is destroyed.
  Cleanup Insert(int32_t req_id, StoredProfile profile);

  // Callers choose their ids, so several entries may share one. Of those that `reader` may see, its
  // own win, then those of `device`, then the newest. ENOENT if there is none.
  Result<std::shared_ptr<StoredProfile>> Find(int32_t req_id, const Identity& reader,
                                              uint32_t device) const;

 private:
  std::multimap<int32_t, std::shared_ptr<StoredProfile>> entries_;
};

}  // namespace trinity::profile
