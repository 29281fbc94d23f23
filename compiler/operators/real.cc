#include "compiler/operators/real.h"

namespace trinity::model {

Result<std::optional<Plan>> PlanOnRealNumbers(const Operator& op) {
  using enum OperatorKind;
  const OperatorKind kind = op.node.kind;
  const bool computes = kind <= kLogicalOr || kind >= kRelu || kind == kSoftmax ||
                        kind == kAveragePool2d || kind == kResizeBilinear || kind == kMean ||
                        kind == kSum || kind == kZerosLike;
  if (!computes || !TRY(op.Input(0)).is_quantized()) return std::nullopt;
  return Unfit("it has no form yet that works on real numbers");
}

}  // namespace trinity::model
