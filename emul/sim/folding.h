// A convolution with few output channels would leave most lanes of a vector idle. Folded, it takes
// several neighbouring output pixels for one pixel with that many times the channels. Its window is
// as wide as all of theirs together, and each channel has weights of zero outside its own part.
#pragma once

#include "emul/sim/kernels.h"

namespace trinity::sim {

// Null unless the operation is a convolution that gains by being folded into `lanes` channels, and
// `plan` has a kernel for the folded one.
Kernel PlanFolding(const model::Operation& operation, const ThreadPool& pool, Planner plan,
                   uint32_t lanes);

template <Planner kPlan, uint32_t kLanes>
Kernel PlanFolded(const model::Operation& operation, const ThreadPool& pool) {
  static_assert(kLanes <= model::kPanelChannels);
  return PlanFolding(operation, pool, kPlan, kLanes);
}

}  // namespace trinity::sim
