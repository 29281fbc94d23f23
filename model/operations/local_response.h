#pragma once

#include <algorithm>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// Local response normalization of each row, in float32: x * (bias + alpha * sum)^-beta, where the
// sum is that of the squares in a window along the row. A quantized input is first dequantized, and
// a quantized output is then quantized, as Convert does.
struct LocalResponse {
  static constexpr NamedOpcode kOpcode{0x80, "LOCAL_RESPONSE_NORM"};

  struct Numbers {
    WideCoding coding{NumberType::kFloat32};  // or a quantized type
    float scale = 1;
  };
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t before = 0;  // the window of position i runs from i - before
  uint32_t beyond = 1;  // up to, and without, i + beyond
  float bias = 1;
  float alpha = 1;
  float beta = 1;
  Numbers input;
  Numbers output;

  constexpr uint32_t window() const {
    return static_cast<uint32_t>(std::clamp<uint64_t>(uint64_t{before} + beyond, 1, depth));
  }
};

inline void CheckFields(const LocalResponse& op, Rules& rules) {
  const uint64_t count = rules.Elements({op.rows, op.depth});
  if (op.depth > 0) rules.Multiplications(count, op.window());
  for (const auto& [coding, scale] : {op.input, op.output}) {
    if (coding.type == NumberType::kFloat32) continue;
    rules.Check(coding, NumberType::kInt16);
    rules.Check(scale);
  }
}

inline Spans OperandSpans(const LocalResponse& op) {
  return OneForOne(uint64_t{op.rows} * op.depth, op.input.coding.type, op.output.coding.type);
}

inline Workload WorkOf(const LocalResponse& op) {
  const Shape shape{.width = op.rows, .channels = op.depth};
  return {.kind = WorkKind::kSoftmax,
          .input_shape = shape,
          .output_shape = shape,
          .passes = static_cast<uint32_t>(WidthOf(op.input.coding.type))};
}

}  // namespace trinity::model
