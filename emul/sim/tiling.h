// How the vector kernels cut a convolution into tasks.
//
// A task is a tile of output pixels and a range of channels. It first stages the input that the
// tile needs, with its padding, so that its inner loop has no edges. In each step, that loop
// multiplies a few numbers in a lane and adds them in one instruction: a pair that staging has
// decoded to 16 bits, or four bytes. In an ordinary convolution these are neighbours in a staged
// row. In a depthwise one they are one channel under neighbouring column taps, which staging puts
// side by side for a few channels at a time.
#pragma once

#include <optional>
#include <span>

#include "emul/sim/kernels.h"

namespace trinity::sim {

class Scratch;

// What a family of kernels needs of its tiles.
struct TileForm {
  size_t lane_numbers;     // multiplied in one step: 2 or 4
  size_t block_channels;   // a task's channels are whole blocks
  size_t staged_channels;  // at a time, in a depthwise convolution
  size_t lanes;            // in a vector of sums
};

constexpr TileForm PairForm(size_t block_channels) {
  return {2, block_channels, block_channels, block_channels / 2};
}

struct Tile {
  size_t item;
  Interval rows;
  Interval columns;
  Interval blocks;  // of output channels
};

// A rectangle of output pixels, from some channel on.
struct Patch {
  uint8_t* start;
  size_t rows;
  size_t columns;
  size_t row_bytes;
  size_t pixel_bytes;

  static Patch Of(const model::Convolution& op, uint8_t* output, const Tile& tile,
                  size_t first_channel) {
    const size_t pixel =
        (tile.item * op.rows.output + tile.rows.begin) * op.columns.output + tile.columns.begin;
    return {output + pixel * op.output_channels + first_channel, tile.rows.size(),
            tile.columns.size(), size_t{op.columns.output} * op.output_channels,
            op.output_channels};
  }

  uint8_t* At(size_t y, size_t x) const { return start + y * row_bytes + x * pixel_bytes; }
};

// The positions i below `count` for which first + i * step is inside a picture of `size`.
inline Interval Inside(int64_t first, int64_t step, size_t count, int64_t size) {
  const auto reaching = [&](int64_t column) {
    return std::min<size_t>(std::max<int64_t>(column - first + step - 1, 0) / step, count);
  };
  return {reaching(0), std::max(reaching(0), reaching(size))};
}

inline const uint8_t* InputEnd(const model::Convolution& op, const uint8_t* input) {
  return input + size_t{op.batch} * op.rows.input * op.columns.input * op.input_channels;
}

// Distances in the staged input count its numbers.
struct Tiling {
  model::Convolution op;  // a pointwise one has become a single row
  TileForm form;
  size_t threads;

  // The inner loop walks runs of taps, each in steps. Weights of zero fill up a run's last step.
  size_t runs;
  size_t run_length;
  size_t run_steps;
  size_t step_numbers;    // from one step to the next
  size_t column_numbers;  // from one staged column to the next
  size_t pixel_step;      // from one output column to the next
  size_t row_step;        // from one output row to the next
  size_t pitch;           // from one staged row to the next

  // Depthwise taps are staged at every `column_step`th input column.
  size_t column_step;
  // Whether each output row has staged rows of its own, as a stride or dilation skips so many.
  bool separate_rows;

  size_t row_tiles;
  size_t column_tiles;
  size_t channel_parts;
  size_t tile_rows;  // at most
  size_t tile_columns;

  size_t tasks() const { return op.batch * row_tiles * column_tiles * channel_parts; }
  Tile TileOf(size_t task) const;

  // Where each run starts in a window. Each task lists them, so that a plan stays small.
  std::span<const size_t> ListRuns(Scratch& scratch) const;

  size_t StagedRows(size_t output_rows) const;
  size_t StagedColumns(size_t output_columns) const;
  // The input row, perhaps outside the picture, that a staged row holds.
  int64_t SourceRow(const Tile& tile, size_t staged_row) const {
    const auto first = static_cast<int64_t>(tile.rows.begin);
    const auto index = static_cast<int64_t>(staged_row);
    if (!separate_rows) return op.rows.Source(first, 0) + index;
    return op.rows.Source(first + index / op.rows.taps, index % op.rows.taps);
  }

  size_t staged_numbers() const { return StagedRows(tile_rows) * pitch; }
  size_t weight_numbers() const {
    return runs * run_steps * form.lane_numbers * form.block_channels;
  }
};

struct StagedRow {
  Interval inside;     // the columns that are not padding
  size_t first_pixel;  // of those, counted through the whole input
};

// The part of the padded input that a tile stages. Depthwise pairs, which may skip columns, do not
// use this.
class StagedArea {
 public:
  StagedArea(const Tiling& tiling, const Tile& tile)
      : tiling_(tiling),
        tile_(tile),
        rows_(tiling.StagedRows(tile.rows.size())),
        columns_(tiling.StagedColumns(tile.columns.size())),
        first_column_(tiling.op.columns.Source(static_cast<int64_t>(tile.columns.begin), 0)),
        inside_(Inside(first_column_, 1, columns_, tiling.op.columns.input)) {}

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }

  StagedRow Row(size_t index) const {
    const model::Convolution& op = tiling_.op;
    const int64_t row = tiling_.SourceRow(tile_, index);
    if (!op.rows.Inside(row) || inside_.size() == 0) return {};
    return {inside_,
            (tile_.item * op.rows.input + row) * op.columns.input + first_column_ + inside_.begin};
  }

 private:
  const Tiling& tiling_;
  const Tile& tile_;
  size_t rows_;
  size_t columns_;
  int64_t first_column_;
  Interval inside_;
};

// Gives nothing if even one pixel's window is too large to stage, or if the taps lie so far apart
// that staging would be most of the work.
std::optional<Tiling> PlanTiling(const model::Convolution& op, const TileForm& form,
                                 const ThreadPool& pool);

// For a convolution that suits Winograd's method: the tiling of one whose output pixels are its
// quads of 2x2, each with a window of 4x4.
std::optional<Tiling> PlanQuads(const model::Convolution& op, const TileForm& form,
                                const ThreadPool& pool);

}  // namespace trinity::sim
