// The vector kernels for real numbers and for weights of 16 bits, which Circle models need.
#define TRINITY_X86_TARGETS (HWY_AVX2 | HWY_SSE4)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/real_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/int16_convolution-inl.h"
#include "emul/sim/vector/real-inl.h"
// After the kernels, whose Run it calls.
#include "emul/sim/vector/plan-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

Kernel PlanRealOperation(const model::Operation& operation, const ThreadPool& /*pool*/) {
  using namespace model;
  return PlanOneOf<Int16Convolution, RealUnary, RealBinary, RealAverage, RealResize, RealSoftmax,
                   Standardize>(operation);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
