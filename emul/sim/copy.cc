#include "emul/sim/copy.h"

#include "emul/sim/thread_pool.h"

namespace trinity::sim {
namespace {

using model::Copy;

// Calls move(target, source) at each position of the axes.
template <class Move>
void Walk(std::span<const Copy::Axis> axes, const uint8_t* source, uint8_t* target, Move move) {
  const Copy::Axis axis = axes.front();
  if (axis.source_stride < 0) source -= int64_t{axis.count - 1} * axis.source_stride;
  for (int64_t i = 0; i < axis.count; ++i) {
    const uint8_t* from = source + i * axis.source_stride;
    uint8_t* to = target + i * axis.target_stride;
    if (axes.size() == 1) {
      move(to, from);
    } else {
      Walk(axes.subspan(1), from, to, move);
    }
  }
}

}  // namespace

void RunCopy(const Copy& op, const Operands& at) {
  const Copy::Axis last = op.axes.back();
  const auto outer = std::span(op.axes).first(op.axes.size() - 1);
  const size_t run = last.count;
  if (last.target_stride == 1 && last.source_stride == 1) {
    Walk(outer, at.input, at.output,
         [run](uint8_t* to, const uint8_t* from) { CopyBytes(to, from, run); });
  } else if (last.target_stride == 1 && last.source_stride == 0) {
    Walk(outer, at.input, at.output,
         [run](uint8_t* to, const uint8_t* from) { std::memset(to, *from, run); });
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
