// The families of fast kernels, from which kernels.cc makes its table. Each is a Planner.
#pragma once

#include "emul/sim/kernels.h"

namespace trinity::sim {

// Copies, and the reference kernels that threads can share. They suit every processor.
Kernel PlanPlainOperation(const model::Operation& operation, const ThreadPool& pool);

// Highway puts each instruction set's code into a namespace of its own. A file of kernels says for
// which of them it is compiled.
#define TRINITY_PLANNERS(instruction_set)                                                \
  namespace instruction_set {                                                            \
  Kernel PlanDotConvolution(const model::Operation& operation, const ThreadPool& pool);  \
  Kernel PlanWinograd(const model::Operation& operation, const ThreadPool& pool);        \
  Kernel PlanPairConvolution(const model::Operation& operation, const ThreadPool& pool); \
  Kernel PlanByteOperation(const model::Operation& operation, const ThreadPool& pool);   \
  Kernel PlanWideOperation(const model::Operation& operation, const ThreadPool& pool);   \
  Kernel PlanRealOperation(const model::Operation& operation, const ThreadPool& pool);   \
  }

TRINITY_PLANNERS(N_AVX3)
TRINITY_PLANNERS(N_AVX2)
TRINITY_PLANNERS(N_SSE4)
TRINITY_PLANNERS(N_NEON)

#undef TRINITY_PLANNERS

// Such a reduction of bytes is left to the kernels of any width.
inline bool SumsAlongRows(const model::Reduce& op) {
  return op.kind == model::Reduce::Kind::kSum && op.inner == 1;
}

}  // namespace trinity::sim
