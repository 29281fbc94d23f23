// The plain kernels, which define the result of each operation. Those that return a Status fail
// with EDOM for an operand that has no result.
#pragma once

#include "emul/sim/kernels.h"

namespace trinity::sim::reference {

void Run(const model::Copy& op, const Operands& at);
void Run(const model::Convolution& op, const Operands& at);
void Run(const model::Pool& op, const Operands& at);
void Run(const model::Reduce& op, const Operands& at);
void Run(const model::Binary& op, const Operands& at);
void Run(const model::WeightedSum& op, const Operands& at);
void Run(const model::Lookup& op, const Operands& at);
void Run(const model::Quantize& op, const Operands& at);
void Run(const model::Dequantize& op, const Operands& at);
void Run(const model::Softmax& op, const Operands& at);
void Run(const model::Resize& op, const Operands& at);

void Run(const model::WideConvolution& op, const Operands& at);
void Run(const model::MatrixProduct& op, const Operands& at);
void Run(const model::WidePool& op, const Operands& at);
void Run(const model::WideReduce& op, const Operands& at);
void Run(const model::WideResize& op, const Operands& at);
Status Run(const model::QuantizedBinary& op, const Operands& at);
Status Run(const model::PlainBinary& op, const Operands& at);
void Run(const model::PlainUnary& op, const Operands& at);
void Run(const model::Requantize& op, const Operands& at);
void Run(const model::Convert& op, const Operands& at);
void Run(const model::Curve& op, const Operands& at);
void Run(const model::Normalize& op, const Operands& at);
void Run(const model::Choose& op, const Operands& at);
Status Run(const model::IndexedCopy& op, const Operands& at);
void Run(const model::TopPositions& op, const Operands& at);
void Run(const model::Lstm& op, const Operands& at);
void Run(const model::Detect& op, const Operands& at);
void Run(const model::RunningSum& op, const Operands& at);
void Run(const model::LocalResponse& op, const Operands& at);

void Run(const model::ChannelConvolution& op, const Operands& at);
void Run(const model::Int16Convolution& op, const Operands& at);
void Run(const model::RealUnary& op, const Operands& at);
void Run(const model::RealBinary& op, const Operands& at);
void Run(const model::RealAverage& op, const Operands& at);
void Run(const model::RealResize& op, const Operands& at);
void Run(const model::RealSoftmax& op, const Operands& at);
void Run(const model::Standardize& op, const Operands& at);

// Calls visit(item, row, column) for each pixel, in the order of memory.
template <class Visit>
void ForEachPixel(uint32_t batch, uint32_t rows, uint32_t columns, const Visit& visit) {
  for (size_t item = 0; item < batch; ++item) {
    for (uint32_t y = 0; y < rows; ++y) {
      for (uint32_t x = 0; x < columns; ++x) visit(item, y, x);
    }
  }
}

// Calls visit(tap, pixel) for each tap of a convolution's window that falls inside the picture.
template <class Op, class Visit>
void ForEachTap(const Op& op, uint32_t y, uint32_t x, const Visit& visit) {
  for (uint32_t i = 0; i < op.rows.taps; ++i) {
    for (uint32_t j = 0; j < op.columns.taps; ++j) {
      const int64_t row = op.rows.Source(y, i);
      const int64_t column = op.columns.Source(x, j);
      if (op.rows.Inside(row) && op.columns.Inside(column)) {
        visit(size_t{i} * op.columns.taps + j,
              static_cast<size_t>(row * op.columns.input + column));
      }
    }
  }
}

// The maximum or the mean of a pool's window. value(pixel) gives one channel of one picture.
template <class Op, class Value>
int32_t PoolWindow(const Op& op, uint32_t y, uint32_t x, const Value& value) {
  const Interval rows = Covered(op.rows, y);
  const Interval columns = Covered(op.columns, x);
  int32_t maximum = INT32_MIN;
  int64_t sum = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    for (size_t column = columns.begin; column < columns.end; ++column) {
      const int32_t number = value(row * op.columns.input + column);
      maximum = std::max(maximum, number);
      sum += number;
    }
  }
  if (op.kind == model::Pool::Kind::kMaximum) return maximum;
  const auto taps = static_cast<int64_t>(rows.size() * columns.size());
  return static_cast<int32_t>((sum < 0 ? sum - taps / 2 : sum + taps / 2) / taps);
}

// Calls visit(corners, row tap, column tap) for each output of a resize, in the order of memory.
// The corners are positions in the input: top left, bottom left, top right and bottom right.
template <class Op, class Visit>
void ForEachBlend(const Op& op, const uint8_t* taps, const Visit& visit) {
  ForEachPixel(op.batch, op.output_rows, op.output_columns, [&](size_t item, size_t y, size_t x) {
    const auto row = LoadAt<model::ResizeTap>(taps, y).Within(op.input_rows);
    const auto column = LoadAt<model::ResizeTap>(taps, op.output_rows + x).Within(op.input_columns);
    for (size_t c = 0; c < op.channels; ++c) {
      const auto place = [&](size_t i, size_t j) {
        return ((item * op.input_rows + i) * op.input_columns + j) * op.channels + c;
      };
      visit(std::array{place(row.first, column.first), place(row.second, column.first),
                       place(row.first, column.second), place(row.second, column.second)},
            row, column);
    }
  });
}

// The bilinear blend of the corners in float32. The order and the fusing decide a few rounded
// results in 10,000.
float Blend(const std::array<float, 4>& corners, float row_fraction, float column_fraction);

}  // namespace trinity::sim::reference
