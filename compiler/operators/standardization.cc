// Operators that divide numbers by their own spread, and then apply a factor for each channel.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

Result<Plan> PlanStandardization(const Operator& op) {
  return LacksType(TRY(op.QuantizedInput(0)));
}

}  // namespace

Definitions StandardizationDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kInstanceNorm, "INSTANCE_NORM", PlanStandardization, 3, Holds<NormOptions>},
      Definition{kRmsNorm, "RMS_NORM", PlanStandardization, 2, Holds<NormOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
