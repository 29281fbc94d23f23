// The vector kernels for numbers of any width, and for what works along a tensor's rows.
#define TRINITY_X86_TARGETS (HWY_AVX2 | HWY_SSE4)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/wide_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/matrix-inl.h"
#include "emul/sim/vector/wide_convolution-inl.h"
#include "emul/sim/vector/wide_elementwise-inl.h"
#include "emul/sim/vector/wide_reduction-inl.h"
// After the kernels, whose Run it calls.
#include "emul/sim/vector/plan-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

Kernel PlanWideOperation(const model::Operation& operation, const ThreadPool& /*pool*/) {
  using namespace model;
  const auto* reduce = std::get_if<Reduce>(&operation);
  if (reduce != nullptr && SumsAlongRows(*reduce)) return PlanOneOf<WideReduce>(Widened(*reduce));
  return PlanOneOf<WideConvolution, MatrixProduct, Lstm, QuantizedBinary, PlainBinary, Requantize,
                   WidePool, WideReduce, Softmax>(operation);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
