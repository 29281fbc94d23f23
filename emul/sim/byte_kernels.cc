// The vector kernels for 8-bit numbers, other than convolutions.
#define TRINITY_X86_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/byte_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/elementwise-inl.h"
#include "emul/sim/vector/reduction-inl.h"
#include "emul/sim/vector/resize-inl.h"
// After the kernels, whose Run it calls.
#include "emul/sim/vector/plan-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

Kernel PlanByteOperation(const model::Operation& operation, const ThreadPool& /*pool*/) {
  using namespace model;
  const auto* reduce = std::get_if<Reduce>(&operation);
  if (reduce != nullptr && SumsAlongRows(*reduce)) return nullptr;
  return PlanOneOf<Binary, WeightedSum, Lookup, Quantize, Dequantize, Pool, Reduce, Resize>(
      operation);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
