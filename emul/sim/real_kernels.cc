// The vector kernels for real numbers and for weights of 16 bits, which Circle models need.
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "emul/sim/real_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if TRINITY_HAS_VECTOR_KERNELS

#include "emul/sim/vector/int16_convolution-inl.h"
#include "emul/sim/vector/real-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

template <class Op>
concept HasRealKernel =
    model::OneOf<Op, model::Int16Convolution, model::RealUnary, model::RealBinary,
                 model::RealAverage, model::RealResize, model::RealSoftmax, model::Standardize>;

Status RunRealOperation(const model::Operation& operation, const Operands& at, ThreadPool& pool) {
  const auto run = [&]<class Op>(const Op& op) -> Status {
    if constexpr (HasRealKernel<Op>) {
      Run(op, at, pool);
      return {};
    } else {
      return RunReference(operation, at);
    }
  };
  return std::visit(run, operation);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
