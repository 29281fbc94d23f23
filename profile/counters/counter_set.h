// A device's counters, their values and their sampling: the logic of the counter ioctls.
#pragma once

#include <misc/trinity_emul_counters.h>

#include <array>
#include <functional>

#include "profile/clock.h"
#include "profile/counters/directory.h"
#include "profile/counters/sampler.h"

namespace trinity::profile {

class CounterSet {
 public:
  explicit CounterSet(uint32_t device, std::function<uint64_t()> now_ns = MonotonicNs)
      : directory_(device), now_ns_(std::move(now_ns)) {}

  CounterDirectory& directory() { return directory_; }

  // The values, by index in the directory. What is changed through one call changes at one instant,
  // so no sample sees half of it.
  std::span<uint64_t> Change();
  uint64_t Value(size_t index) const { return values_[index]; }

  // Each takes its command's argument. docs/profiling.md gives the errors.
  Status Describe(trinity_emul_counter_info& info) const;
  Status Select(const trinity_emul_counter_selection& selection);
  Status GetStatus(trinity_emul_counter_status& status) const;
  Status ListActive(trinity_emul_active_counters& active) const;
  void Read(trinity_emul_counter_samples& samples);

 private:
  trinity_emul_counter_status StatusOf(size_t index) const;

  CounterDirectory directory_;
  std::function<uint64_t()> now_ns_;
  std::array<uint64_t, TRINITY_EMUL_COUNTERS_MAX> values_{};
  Sampler sampler_;
};

}  // namespace trinity::profile
