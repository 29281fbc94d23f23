// The convolutions for processors that multiply pairs of 16-bit numbers.
#define TRINITY_X86_TARGETS (HWY_AVX2 | HWY_SSE4)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/pair_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/pair_convolution-inl.h"
#include "emul/sim/vector/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

Kernel PlanWinograd(const model::Operation& operation, const ThreadPool& pool) {
  return PlanInTiles(operation, pool, PlanQuads, PairForm(kBlockChannels), RunTask<WinogradTask>);
}

Kernel PlanPairConvolution(const model::Operation& operation, const ThreadPool& pool) {
  return PlanInTiles(operation, pool, PlanTiling, PairForm(kBlockChannels), RunTask<PairTask>);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
