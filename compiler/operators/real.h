// Nodes of Arithmetic::kReal whose definition for stored numbers would give another result.
#pragma once

#include <optional>

#include "compiler/operator.h"

namespace trinity::model {

// Gives nothing if the operator's own definition serves the node.
Result<std::optional<Plan>> PlanOnRealNumbers(const Operator& op);

}  // namespace trinity::model
