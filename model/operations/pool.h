// The maximum or the mean of each window of a picture.
#pragma once

#include <cstdint>

#include "model/operations/rules.h"
#include "model/operations/window.h"

namespace trinity::model {

// The maximum or the mean (ties away from zero) of each window. Input and output share a coding,
// whose zero point is 0. Every window has a tap inside the input, and none is dilated.
struct Pool {
  enum class Kind : uint32_t { kMaximum, kAverage };
  Kind kind = Kind::kMaximum;
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t channels = 1;
  Encoding output;
};

inline void CheckFields(const Pool& op, Rules& rules) {
  rules.Known(op.kind, Pool::Kind::kAverage);
  for (const Slide& slide : {op.rows, op.columns}) {
    CheckFields(slide, rules);
    rules.Require(
        slide.dilation == 1 && slide.padding < slide.taps &&
            uint64_t{slide.output - 1} * slide.stride < uint64_t{slide.input} + slide.padding,
        "a pooling window is dilated, or misses the input");
  }
  rules.Check(op.output);
  rules.Require(op.output.coding.zero_point == 0, "a pool has a zero point");
  rules.Elements({op.rows.taps, op.columns.taps});
  rules.Elements({op.batch, op.rows.input, op.columns.input, op.channels});
  rules.Elements({op.batch, op.rows.output, op.columns.output, op.channels});
}

inline Spans OperandSpans(const Pool& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.rows.input * op.columns.input, 0, 0,
          planes * op.rows.output * op.columns.output};
}

inline Workload WorkOf(const Pool& op) {
  return WindowWork(WorkKind::kPooling, op, op.channels, op.channels);
}

// A Pool of int16.
struct WidePool {
  Pool::Kind kind = Pool::Kind::kMaximum;
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t channels = 1;
  WideEncoding output;
};

inline void CheckFields(const WidePool& op, Rules& rules) {
  CheckFields(Pool{op.kind, op.batch, op.rows, op.columns, op.channels}, rules);
  rules.Check(op.output, NumberType::kInt16);
  rules.Require(op.output.coding.type == NumberType::kInt16 && op.output.coding.zero_point == 0,
                "a wide pool is not int16, or has a zero point");
}

inline Spans OperandSpans(const WidePool& op) {
  const uint64_t bytes = sizeof(int16_t) * uint64_t{op.batch} * op.channels;
  return {bytes * op.rows.input * op.columns.input, 0, 0,
          bytes * op.rows.output * op.columns.output};
}

inline Workload WorkOf(const WidePool& op) {
  Workload work = WindowWork(WorkKind::kPooling, op, op.channels, op.channels);
  work.passes = sizeof(int16_t);
  return work;
}

}  // namespace trinity::model
