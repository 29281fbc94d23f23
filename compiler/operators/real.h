// Nodes of Arithmetic::kReal, where the definition for stored numbers would give another result.
#pragma once

#include <optional>
#include <vector>

#include "compiler/operator.h"
#include "compiler/operators/quantization.h"

namespace trinity::model {

// For the operators that work on one element at a time. Gives nothing if the operator's own
// definition serves the node.
Result<std::optional<Plan>> PlanOnRealNumbers(const Operator& op);

inline RealCoding RealCodingOf(const Form& input) { return {input.wide_coding(), input.scale}; }

inline RealEncoding RealEncodingOf(const Form& output, Limits limits = {}) {
  return {Limited(output, limits), output.scale};
}

// What a quantized constant stands for. It may have a scale for each position along one axis.
Result<std::vector<float>> RealValues(const Operator& op, size_t input);

}  // namespace trinity::model
