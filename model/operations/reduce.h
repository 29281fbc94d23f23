// Operations along one axis.
#pragma once

#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

template <class Op>
Workload ReductionWork(const Op& op, uint32_t width) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {1, op.outer, op.count, op.inner},
          .output_shape = {1, op.outer, 1, op.inner},
          .window_width = op.count,
          .passes = width};
}

// Turns [outer][count][inner] into [outer][inner].
struct Reduce {
  enum class Kind : uint32_t {
    kSum,      // Encode(Rescale(the sum of Decode(input))); the sum wraps
    kMaximum,  // the extreme byte, unchanged
    kMinimum,
    kArgMax,  // the position of the first extreme byte
    kArgMin,
  };
  Kind kind = Kind::kSum;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  uint32_t output_bytes = 1;  // of one element: 4 or 8 for a position, otherwise 1
  Coding input;
  Scale scale;
  Encoding output;
};

inline void CheckFields(const Reduce& op, Rules& rules) {
  rules.Known(op.kind, Reduce::Kind::kArgMin);
  rules.Elements({op.outer, op.count, op.inner});
  rules.Require(op.kind >= Reduce::Kind::kArgMax ? op.output_bytes == 4 || op.output_bytes == 8
                                                 : op.output_bytes == 1,
                "a reduction's output has the wrong width");
  rules.Check(op.input);
  rules.Check(op.scale);
  rules.Check(op.output);
}

inline Spans OperandSpans(const Reduce& op) {
  const uint64_t results = uint64_t{op.outer} * op.inner;
  return {results * op.count, 0, 0, results * op.output_bytes};
}

inline Workload WorkOf(const Reduce& op) { return ReductionWork(op, 1); }

// Turns [outer][count][inner] into [outer][inner], taking the elements in order.
struct WideReduce {
  enum class Kind : uint32_t {
    // These take numbers of any type as they are stored, and give the same type.
    kSum,
    kMean,
    kProduct,
    kMaximum,
    kMinimum,
    // The position of the first extreme, as int32 or int64.
    kArgMax,
    kArgMin,
    // These decode quantized numbers, and encode the result.
    kScaledSum,      // RescaleSum
    kScaledProduct,  // RescaleWide after each multiplication, and once more at the end
  };
  Kind kind = Kind::kSum;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  WideCoding input;
  Scale scale;
  Accumulator accumulator = Accumulator::k32Bits;
  WideEncoding output;
};

inline void CheckFields(const WideReduce& op, Rules& rules) {
  using enum WideReduce::Kind;
  rules.Known(op.kind, kScaledProduct);
  rules.Known(op.accumulator, Accumulator::kUnscaled);
  rules.Elements({op.outer, op.count, op.inner});
  rules.Check(op.scale);
  const NumberType output = op.output.coding.type;
  if (op.kind >= kScaledSum) {
    rules.Check(op.input, NumberType::kInt16);
    return rules.Check(op.output, NumberType::kInt32);
  }
  rules.Check(op.input.type);
  rules.Require(op.kind >= kArgMax ? output == NumberType::kInt32 || output == NumberType::kInt64
                                   : output == op.input.type,
                "a reduction's output has the wrong type");
}

inline Spans OperandSpans(const WideReduce& op) {
  const uint64_t results = uint64_t{op.outer} * op.inner;
  return {results * op.count * WidthOf(op.input.type), 0, 0,
          results * WidthOf(op.output.coding.type)};
}

inline Workload WorkOf(const WideReduce& op) { return ReductionWork(op, WidthOf(op.input.type)); }

// Replaces each number of [outer][count][inner] by the sum of its line up to there.
struct RunningSum {
  static constexpr NamedOpcode kOpcode{0xDE, "CUMSUM"};

  NumberType type = NumberType::kFloat32;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  uint32_t exclusive = 0;  // if 1, a sum leaves out its own number
  uint32_t backwards = 0;
};

inline void CheckFields(const RunningSum& op, Rules& rules) {
  rules.Check(op.type);
  rules.Elements({op.outer, op.count, op.inner});
  rules.Flag(op.exclusive);
  rules.Flag(op.backwards);
}

inline Spans OperandSpans(const RunningSum& op) {
  return OneForOne(uint64_t{op.outer} * op.count * op.inner, op.type, op.type);
}

inline Workload WorkOf(const RunningSum& op) {
  const Shape shape{1, op.outer, op.count, op.inner};
  return {.kind = WorkKind::kReduction,
          .input_shape = shape,
          .output_shape = shape,
          .passes = static_cast<uint32_t>(WidthOf(op.type))};
}

}  // namespace trinity::model
