// What all softmaxes of 8-bit numbers share.
#pragma once

#include <array>

#include "emul/sim/reference/functions.h"

namespace trinity::sim {

// With 31 fraction bits, by the distance below a row's maximum.
using Exponentials = std::array<int32_t, 256>;

// An exponential's contribution to the sum of a row, which has 19 fraction bits.
constexpr uint32_t SummandOf(int32_t exponential) { return model::RoundingShift(exponential, 12); }

// Divides exponentials by the sum of their row.
struct Shares {
  Reciprocal reciprocal;
  int shift;

  // The results have `bits` fraction bits.
  Shares(uint64_t sum, int bits)
      : reciprocal(static_cast<uint32_t>(std::clamp<uint64_t>(sum, 1, UINT32_MAX))),
        shift(43 - bits - reciprocal.headroom) {}

  int32_t Of(int32_t exponential) const {
    return model::RoundingShift(model::HighProduct(reciprocal.fraction, exponential), shift);
  }
};

}  // namespace trinity::sim
