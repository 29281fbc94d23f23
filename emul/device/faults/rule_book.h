#pragma once

#include <misc/trinity_emul_faults.h>
#include <sys/types.h>

#include <optional>
#include <random>
#include <vector>

#include "base/result.h"

namespace trinity::emul {

// The fault rules of all devices. An `owner` is the uid whose calls a rule applies to, or
// TRINITY_EMUL_ANY.
class RuleBook {
 public:
  explicit RuleBook(uint32_t device_count) : device_count_(device_count) {}

  // Returns the rule's id. Fails with EINVAL, or with ENOSPC past TRINITY_EMUL_FAULTS_MAX.
  Result<uint32_t> Add(trinity_emul_fault rule, int64_t owner);

  // Rules separated by spaces, as in the setting fault.rules.
  Status AddAll(const std::string& texts);

  // One rule, or all for an id of 0; only the owner's, unless that is TRINITY_EMUL_ANY.
  Status Clear(uint32_t id, int64_t owner);

  void List(trinity_emul_faults& list) const;
  bool Targets(uint32_t command) const;

  // Counts a call against every rule that it matches, and returns the oldest that fires.
  std::optional<trinity_emul_fault> Draw(uint32_t command, uint32_t device, uid_t uid);

 private:
  struct Entry {
    trinity_emul_fault rule;
    std::mt19937_64 random;

    bool Fires();
  };

  const uint32_t device_count_;
  uint32_t last_id_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace trinity::emul
