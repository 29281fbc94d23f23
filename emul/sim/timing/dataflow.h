// The tensors of a program, and which instructions write and read them.
//
// A program has only addresses, and gives one address to many tensors in turn. So a tensor is found
// by following the writes: it begins with one, takes in any copies that fill in more of it before
// it is first read, and is what later reads of those bytes mean.
#pragma once

#include <npubinfmt.h>

#include <bitset>
#include <span>
#include <vector>

#include "model/instruction.h"
#include "model/workload.h"

namespace trinity::sim {

using SegmentSet = std::bitset<MAX_SEGMENTS>;

// No tensor, or no step.
inline constexpr uint32_t kNone = UINT32_MAX;

struct Dataflow {
  struct Tensor {
    uint64_t bytes = 0;
    bool is_given = false;  // it is in DRAM before the run
    bool is_edge = false;   // it is an input, an output or state of the model

    bool is_constant() const { return is_given && !is_edge; }
  };
  struct Step {
    model::Workload work;
    std::array<uint32_t, model::kRoles.size()> tensors;  // by role; kNone where there is no operand
  };

  std::vector<Tensor> tensors;
  std::vector<Step> steps;
  uint64_t lasting_bytes = 0;  // of the weights and the edges
};

// `edges` are the segments of the model's inputs, outputs and state.
Dataflow TraceDataflow(std::span<const model::Workload> workloads, const SegmentSet& edges);

// How a tensor is used. With several writers or readers, these are the last.
struct TensorUse {
  uint32_t writer = kNone;
  uint32_t reader = kNone;
  uint32_t num_reads = 0;
};
std::vector<TensorUse> FindUses(const Dataflow& flow);

auto& OperandOf(auto& work, model::Role role) {
  if (role == model::kOutput) return work.output;
  return role == model::kWeights ? work.weights : work.inputs[role];
}

// quantity * to / from, and at least 1.
uint64_t Scaled(uint64_t quantity, uint64_t to, uint64_t from);

}  // namespace trinity::sim
