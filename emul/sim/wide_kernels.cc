// The vector kernels that kernels.cc lacks. They are apart so that each file builds sooner.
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

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

template <model::OneOf<model::PlainUnary, model::Convert, model::Curve> Op>
void Run(const Op& op, const Operands& at, ThreadPool& pool) {
  RunInParts(op, &Op::count, 6, at, pool);
}

template <model::OneOf<model::Normalize, model::TopPositions> Op>
void Run(const Op& op, const Operands& at, ThreadPool& pool) {
  RunInParts(op, &Op::rows, 12 * uint64_t{op.depth} + 50, at, pool);
}

Status RunWideOperation(const model::Operation& operation, const Operands& at, ThreadPool& pool) {
  const auto run = [&](const auto& op) -> Status {
    if constexpr (requires { Run(op, at, pool); }) {
      return AsStatus([&] { return Run(op, at, pool); });
    } else {
      return RunRealOperation(operation, at, pool);
    }
  };
  return std::visit(run, operation);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
