// Lets a vector kernel read a broadcast input as if it were written out.
#pragma once

#include "emul/sim/kernels.h"

namespace trinity::sim {

class SpreadReader {
 public:
  static constexpr size_t kMostElements = 512;
  // So many bytes past the last element may be read too, and are arbitrary.
  static constexpr size_t kSlack = 64;

  // An element has `width` bytes: 1, 2 or 4.
  SpreadReader(const uint8_t* input, model::Spread spread, size_t width)
      : input_(input), spread_(spread), width_(width) {}

  // At most kMostElements of them, valid until the next call.
  const uint8_t* Read(Interval elements);

 private:
  const uint8_t* input_;
  model::Spread spread_;
  size_t width_;
  uint8_t spare_[kMostElements * sizeof(int32_t) + kSlack] = {};
};

}  // namespace trinity::sim
