// Decides what stays on the chip, and so what each instruction has to load and store.
#pragma once

#include "emul/sim/timing/dataflow.h"
#include "profile/profile.h"

namespace trinity::sim {

struct Traffic {
  bool is_placement = false;  // the instruction has nothing to do
  uint64_t tiles = 1;
  uint64_t weight_bytes = 0;
  uint64_t input_bytes = 0;  // with all that tiling loads again
  uint64_t store_bytes = 0;
  // The loads wait until this many steps have stored their outputs.
  uint32_t weights_after = 0;
  uint32_t inputs_after = 0;
  // The on-chip memory with which it would not be tiled or, if it is not, would push nothing out.
  uint64_t wanted_bytes = 0;
};

struct MemoryPlan {
  std::vector<Traffic> steps;
  profile::MemoryPeaks peaks;
};

inline uint64_t MemoryOf(model::Unit unit, const profile::Machine& machine) {
  return unit == model::Unit::kNna ? machine.sram_bytes : machine.dspm_bytes;
}

// A tensor that fits stays in its engine's memory until its last use there. When room runs out, the
// one that is needed last goes to DRAM.
MemoryPlan PlanMemory(const Dataflow& flow, const profile::Machine& machine);

}  // namespace trinity::sim
