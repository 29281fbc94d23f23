// Functions of each row as a whole.
#pragma once

#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

inline Workload RowWork(uint32_t rows, uint32_t depth, uint32_t width) {
  const Shape shape{.width = rows, .channels = depth};
  return {.kind = WorkKind::kSoftmax, .input_shape = shape, .output_shape = shape, .passes = width};
}

// Softmax of each row, in 256ths above the output's lowest value. The weights are 256 int32: the
// exponentials, with 31 fraction bits, of the distances below a row's maximum.
struct Softmax {
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t input_is_signed = 0;
  uint32_t output_is_signed = 0;
};

inline void CheckFields(const Softmax& op, Rules& rules) {
  rules.Elements({op.rows, op.depth});
  rules.Flag(op.input_is_signed);
  rules.Flag(op.output_is_signed);
}

inline Spans OperandSpans(const Softmax& op) {
  const uint64_t count = uint64_t{op.rows} * op.depth;
  return {count, 0, 256 * sizeof(int32_t), count};
}

inline Workload WorkOf(const Softmax& op) { return RowWork(op.rows, op.depth, 1); }

// A function of each row as a whole. It takes float32 to float32, or these quantized types:
//
//   kSoftmax     8 bits to 8 bits, in 256ths above the lowest value;
//                8 bits to int16, in 65536ths above the lowest value; int16 to int16, in 32768ths
//   kLogSoftmax  8 bits to the same type, in 16ths below the highest value
//   kUnitLength  8 bits to the same type, in 128ths from the middle value
struct Normalize {
  enum class Kind : uint32_t { kSoftmax, kLogSoftmax, kUnitLength };
  Kind kind = Kind::kSoftmax;
  uint32_t rows = 1;
  uint32_t depth = 1;
  WideCoding input;
  float input_scale = 1;
  float beta = 1;  // multiplies the input of kSoftmax
  NumberType output = NumberType::kInt16;
};

inline void CheckFields(const Normalize& op, Rules& rules) {
  rules.Known(op.kind, Normalize::Kind::kUnitLength);
  rules.Elements({op.rows, op.depth});
  rules.Check(op.input, NumberType::kFloat32);
  rules.Check(op.output);
  const NumberType input = op.input.type;
  const bool softmax = op.kind == Normalize::Kind::kSoftmax;
  const bool from_bytes = input <= NumberType::kInt8;
  const bool taken =
      from_bytes || input == NumberType::kFloat32 || (softmax && input == NumberType::kInt16);
  rules.Require(
      taken && (softmax && from_bytes ? op.output <= NumberType::kInt16 : op.output == input),
      "an operand has a type that the operation does not take");
  if (input == NumberType::kFloat32) return;
  rules.Check(op.input_scale);
  rules.Check(op.beta);
  rules.Require(!from_bytes || op.kind == Normalize::Kind::kUnitLength ||
                    double{op.input_scale} * (softmax ? op.beta : 1) > 0x1p-26,
                "the input's scale is too small for a softmax");
}

inline Spans OperandSpans(const Normalize& op) {
  return OneForOne(uint64_t{op.rows} * op.depth, op.input.type, op.output);
}

inline Workload WorkOf(const Normalize& op) {
  return RowWork(op.rows, op.depth, WidthOf(op.input.type));
}

}  // namespace trinity::model
