// The spread of any number of durations, in bounded memory.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "profile/timing/device_timing.h"

namespace trinity::profile {

class Histogram {
 public:
  // `value` is not negative.
  void Add(Duration value);

  // The maximum is exact. The others are values that were added, at most 0.4% above the true ones.
  std::optional<Spread> Sum() const;

 private:
  struct Bin {
    uint64_t count = 0;
    Duration max{};
  };

  Duration Percentile(uint64_t percent) const;

  std::map<uint64_t, Bin> bins_;  // by their least value
  uint64_t count_ = 0;
};

}  // namespace trinity::profile
