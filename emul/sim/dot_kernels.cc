// The convolutions for processors that multiply four pairs of bytes in a lane.
#define TRINITY_X86_TARGETS (HWY_AVX3 | HWY_AVX2)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/dot_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/dot_convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

Kernel PlanDotConvolution(const model::Operation& operation, const ThreadPool& pool) {
  return PlanInTiles(operation, pool, PlanTiling, kDotForm, RunTask<DotTask>);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
