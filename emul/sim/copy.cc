#include "emul/sim/copy.h"

#include <optional>
#include <utility>

#include "emul/sim/thread_pool.h"

namespace trinity::sim {
namespace {

using model::Copy;

// Calls move(target, source) at each position of the axes.
template <class Move>
void Walk(std::span<const Copy::Axis> axes, const uint8_t* source, uint8_t* target, Move move) {
  const Copy::Axis axis = axes.front();
  if (axis.source_stride < 0) source -= int64_t{axis.count - 1} * axis.source_stride;
  const auto for_each = [&](const auto& visit) {
    for (int64_t i = 0; i < axis.count; ++i) {
      visit(target + i * axis.target_stride, source + i * axis.source_stride);
    }
  };
  if (axes.size() == 1) return for_each(move);
  for_each([&](uint8_t* to, const uint8_t* from) { Walk(axes.subspan(1), from, to, move); });
}

void CopyRuns(std::span<const Copy::Axis> axes, size_t run, const Operands& at) {
  const auto copy = [&](auto count) {
    Walk(axes, at.input, at.output,
         [count](uint8_t* to, const uint8_t* from) { CopyBytes(to, from, count); });
  };
  // A pixel of a few channels is one move, if its size is a constant.
  if (run == 2) return copy(std::integral_constant<size_t, 2>());
  if (run == 4) return copy(std::integral_constant<size_t, 4>());
  copy(run);
}

constexpr uint32_t kSide = 8;

// Swaps ever larger squares across the diagonal, with a row in each word.
void TransposeSquare(const uint8_t* source, size_t source_stride, uint8_t* target,
                     size_t target_stride) {
  uint64_t rows[kSide];
  const auto swap = [&](size_t upper, size_t distance, uint64_t mask) {
    const uint64_t difference = ((rows[upper] >> 8 * distance) ^ rows[upper + distance]) & mask;
    rows[upper] ^= difference << 8 * distance;
    rows[upper + distance] ^= difference;
  };
#pragma GCC unroll 8
  for (size_t i = 0; i < kSide; ++i) rows[i] = LoadAt<uint64_t>(source + i * source_stride, 0);
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) swap(2 * i, 1, 0x00FF00FF00FF00FF);
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) swap(i + (i & 2), 2, 0x0000FFFF0000FFFF);
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) swap(i, 4, 0x00000000FFFFFFFF);
#pragma GCC unroll 8
  for (size_t i = 0; i < kSide; ++i) StoreAt(target + i * target_stride, 0, rows[i]);
}

// `down` is dense in the source, and `across` in the target. The last squares overlap the others.
void Transpose(Copy::Axis down, Copy::Axis across, const uint8_t* source, uint8_t* target) {
  const size_t source_stride = across.source_stride;
  for (size_t row = 0; row < down.count; row += kSide) {
    const size_t y = std::min<size_t>(row, down.count - kSide);
    for (size_t column = 0; column < across.count; column += kSide) {
      const size_t x = std::min<size_t>(column, across.count - kSide);
      TransposeSquare(source + x * source_stride + y, source_stride,
                      target + y * down.target_stride + x, down.target_stride);
    }
  }
}

// The axis that makes a transposition with the last one. It changes the order of the stores, so
// they must not overlap.
std::optional<size_t> TransposedAxis(const Copy& op) {
  const Copy::Axis last = op.axes.back();
  if (last.count < kSide || last.target_stride != 1 || last.source_stride <= 1) return std::nullopt;
  std::optional<size_t> found;
  uint64_t reach = last.count;
  for (size_t i = op.axes.size() - 1; i-- > 0;) {
    const Copy::Axis axis = op.axes[i];
    if (axis.count > 1 && axis.target_stride < reach) return std::nullopt;
    reach += uint64_t{axis.count - 1} * axis.target_stride;
    if (axis.count >= kSide && axis.source_stride == 1) found = i;
  }
  return found;
}

}  // namespace

void RunCopy(const Copy& op, const Operands& at) {
  const Copy::Axis last = op.axes.back();
  const auto outer = std::span(op.axes).first(op.axes.size() - 1);
  const size_t run = last.count;
  if (last.target_stride == 1 && last.source_stride == 1) {
    CopyRuns(outer, run, at);
  } else if (last.target_stride == 1 && last.source_stride == 0) {
    Walk(outer, at.input, at.output,
         [run](uint8_t* to, const uint8_t* from) { std::memset(to, *from, run); });
  } else if (const std::optional<size_t> axis = TransposedAxis(op)) {
    Copy others = op;
    const Copy::Axis down = std::exchange(others.axes[*axis], {});
    Walk(std::span(others.axes).first(outer.size()), at.input, at.output,
         [=](uint8_t* to, const uint8_t* from) { Transpose(down, last, from, to); });
  } else {
    Walk(op.axes, at.input, at.output, [](uint8_t* to, const uint8_t* from) { *to = *from; });
  }
}

void RunNearestResize(const model::Resize& op, const Operands& at, ThreadPool& pool) {
  const size_t rows = size_t{op.batch} * op.output_rows;
  const size_t channels = op.channels;
  const size_t row_bytes = op.output_columns * channels;
  const auto first_tap = [&](size_t index, uint32_t size) {
    return LoadAt<model::ResizeTap>(at.weights, index).Within(size).first;
  };
  pool.RunRanges(rows, 1, rows * (row_bytes / 16 + op.output_columns),
                 [&](size_t begin, size_t end, Scratch&) {
                   const uint8_t* previous = nullptr;
                   for (size_t row = begin; row < end; ++row) {
                     const size_t y = row / op.output_rows * op.input_rows +
                                      first_tap(row % op.output_rows, op.input_rows);
                     const uint8_t* source = at.input + y * op.input_columns * channels;
                     uint8_t* target = at.output + row * row_bytes;
                     if (std::exchange(previous, source) == source) {
                       CopyBytes(target, target - row_bytes, row_bytes);
                       continue;
                     }
                     for (size_t x = 0; x < op.output_columns; ++x) {
                       const size_t column = first_tap(op.output_rows + x, op.input_columns);
                       CopyBytes(target + x * channels, source + column * channels, channels);
                     }
                   }
                 });
}

}  // namespace trinity::sim
