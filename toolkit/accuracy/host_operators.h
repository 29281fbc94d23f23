// The float forms of those operators that the device has only for quantized numbers.
#pragma once

#include <functional>
#include <span>

#include "compiler/operator.h"

namespace trinity::toolkit {

struct HostPlan {
  model::Dims shape;  // of the one output
  // It takes a pointer for each of the node's inputs. Threads may call it at once.
  std::function<void(std::span<const float* const> inputs, float* output)> run;
};

bool NeedsHost(model::OperatorKind kind);

// Where an operator has its weights and its bias, if it is a convolution or FULLY_CONNECTED.
struct FilterInputs {
  size_t data;
  size_t weights;
  size_t bias;
};
std::optional<FilterInputs> FilterInputsOf(model::OperatorKind kind);

// The node's constants must be aligned for floats.
Result<HostPlan> PlanOnHost(const model::Operator& op);

}  // namespace trinity::toolkit
