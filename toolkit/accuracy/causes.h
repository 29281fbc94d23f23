// Says why a layer loses accuracy.
#pragma once

#include "toolkit/accuracy/layers.h"
#include "toolkit/accuracy/statistics.h"

namespace trinity::toolkit {

// Fills in the causes of `findings`. All three have an entry for each layer, in one order.
void FindCauses(std::span<const JudgedLayer> layers,
                std::span<const std::optional<RangeStatistics>> statistics,
                std::span<LayerAccuracy> findings);

}  // namespace trinity::toolkit
