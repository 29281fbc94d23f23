#include "profile/counters/directory.h"

#include <misc/trinity_emul_counters.h>

#include <algorithm>

namespace trinity::profile {
namespace {

// Round, so that a person can tell the device from the id.
constexpr uint32_t kIdsPerDevice = 1000;

}  // namespace

CounterDirectory::CounterDirectory(uint32_t device)
    : first_global_id_(device * kIdsPerDevice + 1) {}

Result<size_t> CounterDirectory::Register(std::string_view backend, Counter counter) {
  if (FindLocal(backend, counter.local_id) ||
      std::ranges::count(counters_, counter.name, &Counter::name) != 0) {
    return Fail(EEXIST, "the name or the local id of counter {} is taken", counter.name);
  }
  if (counters_.size() == TRINITY_EMUL_COUNTERS_MAX) {
    return Fail(ENOSPC, "a device has room for {} counters", counters_.size());
  }
  counter.backend = backend;
  counter.global_id = first_global_id_ + static_cast<uint32_t>(counters_.size());
  counters_.push_back(std::move(counter));
  return counters_.size() - 1;
}

Result<size_t> CounterDirectory::FindGlobal(uint32_t global_id) const {
  const uint32_t index = global_id - first_global_id_;
  if (index >= counters_.size()) return Fail(ENOENT, "this device has no counter {}", global_id);
  return index;
}

Result<size_t> CounterDirectory::FindLocal(std::string_view backend, uint32_t local_id) const {
  for (size_t i = 0; i < counters_.size(); ++i) {
    if (counters_[i].backend == backend && counters_[i].local_id == local_id) return i;
  }
  return Fail(ENOENT, "back end {} has no counter {} on this device", backend, local_id);
}

}  // namespace trinity::profile
