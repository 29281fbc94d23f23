// Lays instructions out in time. Each is cut into slices that flow through load, compute and store,
// so that one slice's transfers overlap its neighbours' computation.
#pragma once

#include "emul/sim/timing/memory_plan.h"

namespace trinity::sim {

// The profile has no layers and no advice yet.
profile::Profile Schedule(const Dataflow& flow, const MemoryPlan& plan,
                          const profile::Machine& machine);

}  // namespace trinity::sim
