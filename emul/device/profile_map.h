// The global profile map: the profiles of all devices, keyed by req_id.
#pragma once

#include <map>
#include <memory>

#include "emul/run.h"

namespace trinity::emul {

struct StoredProfile {
  // A request that did not finish has an empty one. It is null once it has been consumed.
  std::shared_ptr<const RunProfile> profile = std::make_shared<RunProfile>();
  pid_t pid = 0;
  uid_t uid = 0;
  uint32_t device = 0;
  std::shared_ptr<ProfileFile> file;  // may be null
};

class ProfileMap {
 public:
  // The entry lasts until the result is destroyed.
  Cleanup Insert(int32_t req_id, StoredProfile profile);

  // Callers choose their ids, so several entries may share one. Of those that `reader` may see, its
  // own win, then those of `device`, then the newest. ENOENT if there is none.
  Result<std::shared_ptr<StoredProfile>> Find(int32_t req_id, const Identity& reader,
                                              uint32_t device) const;

  // As a posted driver looks: the newest of `device` that `reader` may see, or null.
  std::shared_ptr<StoredProfile> FindNewest(int32_t req_id, const Identity& reader,
                                            uint32_t device) const;

 private:
  std::multimap<int32_t, std::shared_ptr<StoredProfile>> entries_;
};

}  // namespace trinity::emul
