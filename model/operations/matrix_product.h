// Products of two computed matrices.
#pragma once

#include <cstdint>

#include "model/operations/convolution.h"
#include "model/operations/rules.h"

namespace trinity::model {

// Multiplies `batch` pairs of quantized matrices, [rows][depth] by [depth][columns], and finishes
// each sum as a convolution does. If `has_panels`, the weights are a WidePanelHeader for each 16
// columns, which takes the place of `scale`.
struct MatrixProduct {
  static constexpr NamedOpcode kOpcode{0xC0, "MATMUL"};

  struct Input {
    Spread matrices;
    WideCoding coding;
    uint32_t transposed = 0;  // if 1, it is stored with its two axes swapped
  };
  uint32_t batch = 1;
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t columns = 1;
  Input first;
  Input second;
  uint32_t has_panels = 0;
  Scale scale;
  Accumulator accumulator = Accumulator::k32Bits;
  WideEncoding output;
};

inline void CheckFields(const MatrixProduct& op, Rules& rules) {
  for (const MatrixProduct::Input& input : {op.first, op.second}) {
    rules.Check(input.matrices, op.batch);
    rules.Check(input.coding, NumberType::kInt16);
    rules.Flag(input.transposed);
  }
  rules.Elements({op.first.matrices.period, op.rows, op.depth});
  rules.Elements({op.second.matrices.period, op.depth, op.columns});
  rules.Multiplications(rules.Elements({op.batch, op.rows, op.columns}), op.depth);
  rules.Flag(op.has_panels);
  rules.Check(op.scale);
  rules.Known(op.accumulator, Accumulator::kUnscaled);
  rules.Check(op.output, NumberType::kInt32);
}

inline Spans OperandSpans(const MatrixProduct& op) {
  const auto bytes = [&](const MatrixProduct::Input& input, uint64_t lines) {
    return input.matrices.period * lines * op.depth * WidthOf(input.coding.type);
  };
  return {bytes(op.first, op.rows), bytes(op.second, op.columns),
          op.has_panels * DivideRoundingUp(op.columns, kPanelChannels) * sizeof(WidePanelHeader),
          WidthOf(op.output.coding.type) * op.batch * op.rows * op.columns};
}

inline Workload WorkOf(const MatrixProduct& op) {
  const Shape output{1, op.batch, op.rows, op.columns};
  return {.kind = WorkKind::kMatrix,
          .input_shape = {1, op.first.matrices.period, op.rows, op.depth},
          .output_shape = output,
          .macs = output.elements() * op.depth,
          .passes = static_cast<uint32_t>(WidthOf(op.first.coding.type) *
                                          WidthOf(op.second.coding.type))};
}

}  // namespace trinity::model
