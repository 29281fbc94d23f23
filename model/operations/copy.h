// Movement of bytes along fixed strides.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "model/operations/rules.h"

namespace trinity::model {

// Moves bytes, in nested loops with the last axis innermost. A source stride of 0 repeats, which
// also fills. A negative one walks backwards; the operand still starts at the lowest byte read.
struct Copy {
  struct Axis {
    uint32_t count = 1;
    int32_t source_stride = 0;
    uint32_t target_stride = 0;
  };
  std::array<Axis, 6> axes;
};

inline void CheckFields(const Copy& op, Rules& rules) {
  uint64_t bytes = 1;
  for (const Copy::Axis& axis : op.axes) {
    bytes = rules.Elements({bytes, axis.count});
    const uint64_t stride = std::max<int64_t>(std::llabs(axis.source_stride), axis.target_stride);
    rules.Require((axis.count - 1) * stride <= kMaxElements, "an axis reaches 2^31 bytes or more");
  }
}

inline Spans OperandSpans(const Copy& op) {
  Spans spans{1, 0, 0, 1};
  for (const Copy::Axis& axis : op.axes) {
    spans[kInput] += (axis.count - 1) * std::llabs(axis.source_stride);
    spans[kOutput] += uint64_t{axis.count - 1} * axis.target_stride;
  }
  return spans;
}

inline Workload WorkOf(const Copy& op) {
  const auto& [a, b, c, d, e, f] = op.axes;
  const Shape shape{a.count * b.count * c.count, d.count, e.count, f.count};
  return {.kind = WorkKind::kDataMovement, .input_shape = shape, .output_shape = shape};
}

}  // namespace trinity::model
