// Operations on the real numbers that quantized ones stand for. Each decodes its inputs to float32,
// computes, and rounds once to the output's steps. So any two operands may differ in scale.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/operations/functions.h"
#include "model/operations/pairs.h"
#include "model/operations/pool.h"
#include "model/operations/resize.h"
#include "model/operations/rows.h"
#include "model/operations/rules.h"

namespace trinity::model {

// A stored number stands for (itself - zero point) * scale. The scale may be 0.
struct RealCoding {
  WideCoding stored;
  float scale = 1;
};

inline void CheckFields(const RealCoding& coding, Rules& rules) {
  rules.Check(coding.stored, NumberType::kInt16);
  if (coding.scale != 0) rules.Check(coding.scale);
}

// A real number is divided by the scale, and rounded with ties away from zero. NaN counts as 0.
struct RealEncoding {
  // No type has this many steps.
  static constexpr float kMostSteps = 0x1p17F;
  // Adding this and dropping the fraction rounds correctly, where adding 0.5 would not.
  static constexpr float kNearlyHalf = 0.49999997F;

  WideEncoding stored;
  float scale = 1;

  int32_t Encode(float real) const {
    const float steps = std::clamp(real / scale, -kMostSteps, kMostSteps);
    return stored.Encode(
        std::isnan(steps) ? 0 : static_cast<int32_t>(steps + std::copysign(kNearlyHalf, steps)));
  }
};

inline void CheckFields(const RealEncoding& encoding, Rules& rules) {
  rules.Check(encoding.stored, NumberType::kInt16);
  rules.Check(encoding.scale);
}

// The spans of an operation whose fields `input` and `output` are the two above.
template <class Op>
Spans RealSpans(const Op& op, uint64_t inputs, uint64_t outputs, uint64_t weight_bytes = 0) {
  return {inputs * WidthOf(op.input.stored.type), 0, weight_bytes,
          outputs * WidthOf(op.output.stored.coding.type)};
}

// A function of each number.
struct RealUnary {
  PlainUnary function;
  RealCoding input;
  RealEncoding output;
};

inline void CheckFields(const RealUnary& op, Rules& rules) {
  CheckFields(op.function, rules);
  CheckFields(op.input, rules);
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const RealUnary& op) {
  return RealSpans(op, op.function.count, op.function.count);
}

inline Workload WorkOf(const RealUnary& op) {
  return Elementwise(op.function.count, WidthOf(op.input.stored.type));
}

// Combines two inputs as a PlainBinary of float32 does. An input may also be float32, and is then
// taken as it is. A comparison gives the real number 1 or 0.
struct RealBinary {
  struct Input {
    Spread elements;
    RealCoding coding;

    constexpr NumberType type() const { return coding.stored.type; }
  };
  Pairing kind = Pairing::kAdd;
  uint32_t count = 1;
  Input first;
  Input second;
  RealEncoding output;
};

inline void CheckFields(const RealBinary& op, Rules& rules) {
  rules.Known(op.kind, Pairing::kPower);
  for (const RealBinary::Input& input : {op.first, op.second}) {
    rules.Check(input.elements, rules.Elements({op.count}));
    if (input.type() != NumberType::kFloat32) CheckFields(input.coding, rules);
  }
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const RealBinary& op) {
  return {op.first.elements.period * WidthOf(op.first.type()),
          op.second.elements.period * WidthOf(op.second.type()), 0,
          op.count * WidthOf(op.output.stored.coding.type)};
}

inline Workload WorkOf(const RealBinary& op) {
  return Elementwise(op.count, std::min(WidthOf(op.first.type()), WidthOf(op.second.type())));
}

// The mean of each window, whose rules are those of a Pool. The steps are summed exactly.
struct RealAverage {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t channels = 1;
  RealCoding input;
  RealEncoding output;

  constexpr Pool geometry() const { return {Pool::Kind::kAverage, batch, rows, columns, channels}; }
};

inline void CheckFields(const RealAverage& op, Rules& rules) {
  CheckFields(op.geometry(), rules);
  CheckFields(op.input, rules);
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const RealAverage& op) {
  const Spans elements = OperandSpans(op.geometry());
  return RealSpans(op, elements[kInput], elements[kOutput]);
}

inline Workload WorkOf(const RealAverage& op) {
  Workload work = WorkOf(op.geometry());
  work.passes = WidthOf(op.input.stored.type);
  return work;
}

// A bilinear Resize, with the same weights. It blends along the rows, and then between them.
struct RealResize {
  uint32_t batch = 1;
  uint32_t input_rows = 1;
  uint32_t input_columns = 1;
  uint32_t output_rows = 1;
  uint32_t output_columns = 1;
  uint32_t channels = 1;
  RealCoding input;
  RealEncoding output;

  constexpr Resize geometry() const {
    return {Resize::Kind::kFloat, batch,          input_rows, input_columns,
            output_rows,          output_columns, channels};
  }
};

inline void CheckFields(const RealResize& op, Rules& rules) {
  CheckFields(op.geometry(), rules);
  CheckFields(op.input, rules);
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const RealResize& op) {
  const Spans bytes = OperandSpans(op.geometry());
  return RealSpans(op, bytes[kInput], bytes[kOutput], bytes[kWeights]);
}

inline Workload WorkOf(const RealResize& op) {
  return ResizeWork(op, 2, WidthOf(op.input.stored.type));
}

// The softmax of each row.
struct RealSoftmax {
  uint32_t rows = 1;
  uint32_t depth = 1;
  RealCoding input;
  RealEncoding output;
};

inline void CheckFields(const RealSoftmax& op, Rules& rules) {
  rules.Elements({op.rows, op.depth});
  CheckFields(op.input, rules);
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const RealSoftmax& op) {
  const uint64_t count = uint64_t{op.rows} * op.depth;
  return RealSpans(op, count, count);
}

inline Workload WorkOf(const RealSoftmax& op) {
  return RowWork(op.rows, op.depth, WidthOf(op.input.stored.type));
}

// Of [batch][pixel][channel]: (x - mean) / sqrt(variance + epsilon) * gamma + beta. The weights are
// a float32 gamma for each channel, and then a beta for each.
struct Standardize {
  enum class Kind : uint32_t {
    kInstance,        // the mean and the variance are those of one channel of one picture
    kRootMeanSquare,  // the mean is 0, and the variance is the mean square of one pixel
  };
  Kind kind = Kind::kInstance;
  uint32_t batch = 1;
  uint32_t pixels = 1;
  uint32_t channels = 1;
  float epsilon = 0;
  RealCoding input;
  RealEncoding output;
};

inline void CheckFields(const Standardize& op, Rules& rules) {
  rules.Known(op.kind, Standardize::Kind::kRootMeanSquare);
  rules.Elements({op.batch, op.pixels, op.channels});
  rules.Require(std::isfinite(op.epsilon) && op.epsilon >= 0,
                "its epsilon is negative or infinite");
  CheckFields(op.input, rules);
  CheckFields(op.output, rules);
}

inline Spans OperandSpans(const Standardize& op) {
  const uint64_t count = uint64_t{op.batch} * op.pixels * op.channels;
  return RealSpans(op, count, count, 2 * sizeof(float) * op.channels);
}

// It goes over its input as often as a softmax does: for two sums, and to shift and to scale.
inline Workload WorkOf(const Standardize& op) {
  Workload work = RowWork(op.pixels, op.channels, WidthOf(op.input.stored.type));
  work.input_shape.batch = work.output_shape.batch = op.batch;
  return work;
}

}  // namespace trinity::model
