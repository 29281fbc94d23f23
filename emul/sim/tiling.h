// How the vector kernels cut a convolution into tasks.
//
// A task is a tile of output pixels and a range of channels. It first stages the input that the
// tile needs: decoded to 16 bits and padded with zeros, so that its inner loop has no edges. That
// loop multiplies pairs of numbers and adds them in one instruction. In an ordinary convolution a
// pair is two neighbours in a staged row. In a depthwise one it is one channel under two column
// taps, which staging puts side by side for one block of channels at a time.
#pragma once

#include <optional>
#include <vector>

#include "emul/sim/kernels.h"

namespace trinity::sim {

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

// Distances in the staged input count 16-bit numbers.
struct Tiling {
  model::Convolution op;  // a pointwise one has become a single row
  size_t block_channels;
  size_t threads;

  // The inner loop walks runs of taps, each in pairs. An odd run ends with a weight of zero.
  std::vector<size_t> run_offsets;
  size_t run_length;
  size_t run_pairs;
  size_t pair_step;
  size_t pixel_step;  // from one output column to the next
  size_t row_step;    // from one output row to the next
  size_t pitch;       // from one staged row to the next

  // Depthwise pairs are staged at every `column_step`th input column.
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
  size_t weight_numbers() const { return run_offsets.size() * run_pairs * 2 * block_channels; }
};

// Gives nothing if even one pixel's window is too large to stage, or if the taps lie so far apart
// that staging would be most of the work.
std::optional<Tiling> PlanTiling(const model::Convolution& op, size_t block_channels,
                                 const ThreadPool& pool);

// For a convolution that suits Winograd's method: the tiling of one whose output pixels are its
// quads of 2x2, each with a window of 4x4.
std::optional<Tiling> PlanQuads(const model::Convolution& op, size_t block_channels,
                                const ThreadPool& pool);

}  // namespace trinity::sim
