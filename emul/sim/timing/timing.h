// Estimates the cycles of a program. The result depends on the model and the machine alone, never
// on the data or the host. docs/timing.md gives the formulas.
//
// The stages are: find the tensors (dataflow.h), decide which stay on the chip (memory_plan.h), lay
// the work out in time (schedule.h), and try changes that might save some (advice/advice.h).
#pragma once

#include <span>

#include "base/bytes.h"
#include "model/layer_table.h"
#include "model/program.h"
#include "profile/profile.h"

namespace trinity::sim {

using profile::Machine;

// For 2 or 8 TOPS.
Machine BuiltInMachine(uint32_t tops);

// Takes at most model::kMaxInstructions workloads, and a machine that CheckMachine accepts. What no
// workload reads counts as the result.
profile::Profile EstimateProfile(std::span<const model::Workload> workloads,
                                 const Machine& machine);

void NameLayers(model::LayerTable table, profile::Profile& profile);

// The model's header says which tensors are its outputs, and the layer table in its extended
// metadata brings names and advice. Both may be absent, or hold anything.
profile::Profile EstimateProfile(const model::Program& program, ByteView header,
                                 ByteView extended_metadata, const Machine& machine);

}  // namespace trinity::sim
