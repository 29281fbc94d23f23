#pragma once

#include <optional>

#include "model/instruction.h"

namespace trinity::model {

// The reference's addition rounds six times, yet often equals one rounding of a weighted sum. This
// looks for such a sum, and tries it on all pairs of bytes. `first` and `second` are the inputs'
// real weights.
std::optional<WeightedSum> AsWeightedSum(const Binary& op, double first, double second);

}  // namespace trinity::model
