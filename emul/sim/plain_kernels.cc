// The fast kernels that need no vector instructions of their own.
#include "emul/sim/copy.h"
#include "emul/sim/parts.h"
#include "emul/sim/planners.h"

namespace trinity::sim {
namespace {

void RunPlain(const model::Copy& op, const Operands& at, ThreadPool& /*pool*/) { RunCopy(op, at); }

template <model::OneOf<model::PlainUnary, model::Convert, model::Curve> Op>
void RunPlain(const Op& op, const Operands& at, ThreadPool& pool) {
  RunInParts(op, &Op::count, 6, at, pool);
}

template <model::OneOf<model::Normalize, model::TopPositions> Op>
void RunPlain(const Op& op, const Operands& at, ThreadPool& pool) {
  RunInParts(op, &Op::rows, 12 * uint64_t{op.depth} + 50, at, pool);
}

template <class Op>
concept HasPlainKernel = requires(Op op, Operands at, ThreadPool pool) { RunPlain(op, at, pool); };

}  // namespace

Kernel PlanPlainOperation(const model::Operation& operation, const ThreadPool& /*pool*/) {
  const auto plan = []<class Op>(const Op& op) -> Kernel {
    if constexpr (HasPlainKernel<Op>) {
      return [op](const Operands& at, ThreadPool& threads) {
        RunPlain(op, at, threads);
        return Status();
      };
    }
    return nullptr;
  };
  return std::visit(plan, operation);
}

}  // namespace trinity::sim
