// What one instruction costs on its own, before it is scheduled among the others.
#pragma once

#include "model/workload.h"
#include "profile/profile.h"

namespace trinity::sim {

// Absurd programs saturate here, which leaves a record room for its latency.
inline constexpr uint64_t kCeiling = profile::kMaxQuantity / 2;

inline uint64_t OperandBytes(const model::Workload& work) {
  return work.inputs[0].bytes + work.inputs[1].bytes + work.weights.bytes + work.output.bytes;
}

// Cycles on the instruction's engine once its data is there, without the setup.
uint64_t ComputeCycles(const model::Workload& work, const profile::Machine& machine);

struct MemoryTiling {
  uint64_t tiles = 1;
  uint64_t reread_bytes = 0;  // what has to be loaded more than once
};

// The cheapest way to cut the instruction into pieces that fit in `memory_bytes`.
MemoryTiling ChooseTiling(const model::Workload& work, uint64_t memory_bytes);

}  // namespace trinity::sim
