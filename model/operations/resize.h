// Nearest-neighbour and bilinear resizing of pictures.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// Where an output row or column of a Resize comes from. Numbers out of range count as the nearest
// in range.
struct ResizeTap {
  uint32_t first;
  uint32_t second;
  float fraction;  // of `second`, from -1 to 1

  constexpr ResizeTap Within(uint32_t size) const {
    return {std::min(first, size - 1), std::min(second, size - 1),
            fraction >= -1 ? std::min(fraction, 1.0F) : -1};
  }
  constexpr int32_t fraction_1024ths() const { return static_cast<int32_t>(fraction * 1024); }
};

template <class Op>
Workload ResizeWork(const Op& op, uint32_t taps, uint32_t width) {
  return {.kind = WorkKind::kResize,
          .input_shape = {op.batch, op.input_rows, op.input_columns, op.channels},
          .output_shape = {op.batch, op.output_rows, op.output_columns, op.channels},
          .window_height = taps,
          .window_width = taps,
          .passes = width};
}

// The weights are one ResizeTap for each output row, and then one for each output column.
struct Resize {
  enum class Kind : uint32_t {
    kNearest,     // takes the first taps
    kFixedPoint,  // bilinear, exact in 1024ths, with ties away from zero
    kFloat,       // bilinear in float32, for uint8 alone
  };
  Kind kind = Kind::kNearest;
  uint32_t batch = 1;
  uint32_t input_rows = 1;
  uint32_t input_columns = 1;
  uint32_t output_rows = 1;
  uint32_t output_columns = 1;
  uint32_t channels = 1;
  uint32_t is_signed = 0;
};

inline void CheckFields(const Resize& op, Rules& rules) {
  rules.Known(op.kind, Resize::Kind::kFloat);
  rules.Elements({op.batch, op.input_rows, op.input_columns, op.channels});
  rules.Elements({op.batch, op.output_rows, op.output_columns, op.channels});
  rules.Flag(op.is_signed);
  rules.Require(op.kind != Resize::Kind::kFloat || op.is_signed == 0, "a float resize is signed");
}

inline Spans OperandSpans(const Resize& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.input_rows * op.input_columns, 0,
          (uint64_t{op.output_rows} + op.output_columns) * sizeof(ResizeTap),
          planes * op.output_rows * op.output_columns};
}

inline Workload WorkOf(const Resize& op) {
  return ResizeWork(op, op.kind == Resize::Kind::kNearest ? 1 : 2, 1);
}

// A bilinear Resize with the same weights: of int16 in 1024ths, or of float32.
struct WideResize {
  NumberType type = NumberType::kInt16;
  uint32_t batch = 1;
  uint32_t input_rows = 1;
  uint32_t input_columns = 1;
  uint32_t output_rows = 1;
  uint32_t output_columns = 1;
  uint32_t channels = 1;
};

inline void CheckFields(const WideResize& op, Rules& rules) {
  rules.Check(op.type);
  rules.Require(op.type == NumberType::kInt16 || op.type == NumberType::kFloat32,
                "a wide resize is neither int16 nor float32");
  rules.Elements({op.batch, op.input_rows, op.input_columns, op.channels});
  rules.Elements({op.batch, op.output_rows, op.output_columns, op.channels});
}

inline Spans OperandSpans(const WideResize& op) {
  const uint64_t bytes = WidthOf(op.type) * op.batch * op.channels;
  return {bytes * op.input_rows * op.input_columns, 0,
          (uint64_t{op.output_rows} + op.output_columns) * sizeof(ResizeTap),
          bytes * op.output_rows * op.output_columns};
}

inline Workload WorkOf(const WideResize& op) { return ResizeWork(op, 2, WidthOf(op.type)); }

}  // namespace trinity::model
