// Estimates the cycles of a program. The result depends on the program and the machine alone, never
// on the data or the host. docs/timing.md gives the formulas.
#pragma once

#include <span>

#include "base/bytes.h"
#include "model/program.h"
#include "profile/profile.h"

namespace trinity::sim {

using profile::Machine;

// For 2 or 8 TOPS.
Machine BuiltInMachine(uint32_t tops);

// Takes at most model::kMaxInstructions workloads, and a machine that CheckMachine accepts.
profile::Profile EstimateProfile(std::span<const model::Workload> workloads,
                                 const Machine& machine);

// Names the layers, if `extended_metadata` has a layer table. It may hold anything.
void NameLayers(ByteView extended_metadata, profile::Profile& profile);

inline profile::Profile EstimateProfile(const model::Program& program, ByteView extended_metadata,
                                        const Machine& machine) {
  profile::Profile profile = EstimateProfile(model::WorkloadsOf(program), machine);
  NameLayers(extended_metadata, profile);
  return profile;
}

}  // namespace trinity::sim
