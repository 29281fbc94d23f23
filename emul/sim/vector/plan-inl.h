// Makes kernels of the functions named Run that the including file has seen so far.
#if defined(TRINITY_PLAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_PLAN_INL_H
#undef TRINITY_PLAN_INL_H
#else
#define TRINITY_PLAN_INL_H
#endif

#include "emul/sim/planners.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

template <class Op>
Status RunWithStatus(const Op& op, const Operands& at, ThreadPool& pool) {
  return AsStatus([&] { return Run(op, at, pool); });
}

// Null if the operation is none of those.
template <class Op, class... Others>
Kernel PlanOneOf(const model::Operation& operation) {
  if (const Op* op = std::get_if<Op>(&operation)) return std::bind_front(RunWithStatus<Op>, *op);
  if constexpr (sizeof...(Others) > 0) return PlanOneOf<Others...>(operation);
  return nullptr;
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
