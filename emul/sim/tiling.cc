#include "emul/sim/tiling.h"

#include "emul/sim/thread_pool.h"

namespace trinity::sim {
namespace {

using model::Convolution;
using model::Slide;

constexpr size_t kMaxStagedNumbers = size_t{1} << 22;
constexpr size_t kMaxDepth = size_t{1} << 19;
// Staging takes every column that the windows span, also those that a stride or dilation skips.
constexpr size_t kMaxStagedPerTap = 64;

// A tile should stay in the first-level cache, yet have pixels enough to repay the widening of its
// weights.
constexpr size_t kCachedNumbers = 8192;
constexpr size_t kFewestPixels = 144;
constexpr size_t kMostPixels = 384;
constexpr size_t kDepthwisePixels = 256;
constexpr size_t kCachedDepthwiseBytes = 16384;
constexpr size_t kFewestDepthwisePixels = 48;
constexpr size_t kQuadsPerTile = 48;
constexpr size_t kTallRows = 8;
// With fewer pixels each, threads divide the channels instead. That is a last resort if they would
// then write to the same cache lines.
constexpr size_t kPixelsPerThread = 48;
constexpr size_t kPixelsPerThreadIfNarrow = 8;
// Each thread that takes quads transforms all the weights.
constexpr size_t kQuadsPerThread = 16;
constexpr size_t kCacheLine = 64;

bool IsIdentity(const Slide& slide) {
  return slide.taps == 1 && slide.stride == 1 && slide.padding == 0 && slide.input == slide.output;
}

Convolution Simplified(Convolution op) {
  if (IsIdentity(op.rows) && IsIdentity(op.columns)) {
    const uint32_t pixels = op.batch * op.rows.input * op.columns.input;
    op.batch = 1;
    op.rows = {};
    op.columns = {.input = pixels, .output = pixels};
  }
  if (op.columns.taps == 1) op.columns.dilation = 1;
  return op;
}

size_t Span(const Slide& slide, size_t outputs) {
  return (outputs - 1) * slide.stride + size_t{slide.taps - 1} * slide.dilation + 1;
}

Interval Part(size_t index, size_t parts, size_t count) {
  return {index * count / parts, (index + 1) * count / parts};
}

bool HasDepthwisePairs(const Convolution& op, const TileForm& form) {
  return op.depthwise != 0 && form.lane_numbers == 2;
}

size_t NumbersPerColumn(const Convolution& op, const TileForm& form) {
  if (op.depthwise == 0) return op.input_channels;
  const size_t channels = RoundUp(op.input_channels, form.block_channels);
  return form.lane_numbers * std::min(form.staged_channels, channels);
}

uint64_t EstimatedCycles(const Convolution& op, const TileForm& form) {
  const uint64_t pixels = uint64_t{op.batch} * op.rows.output * op.columns.output;
  const uint64_t steps = op.depth() / form.lane_numbers;
  const uint64_t per_vector = op.depthwise != 0 ? steps + 6 : steps / 2 + 4;
  return (pixels + 2) * DivideRoundingUp(op.output_channels, form.lanes) * per_vector;
}

size_t PixelsPerTile(const Convolution& op, const TileForm& form) {
  if (op.depthwise != 0) {
    if (form.lane_numbers == 2) return kDepthwisePixels;
    const size_t rows = std::min(op.rows.stride, op.rows.taps);
    return std::max(kCachedDepthwiseBytes / NumbersPerColumn(op, form) / rows,
                    kFewestDepthwisePixels);
  }
  const size_t per_pixel = size_t{op.input_channels} * std::min(op.rows.stride, op.rows.taps);
  return std::clamp(kCachedNumbers / per_pixel / op.columns.stride, kFewestPixels, kMostPixels);
}

// The pixels that a tile should have, and those without which a thread takes channels instead.
struct PixelCounts {
  size_t per_tile;
  size_t per_thread_if_narrow = kPixelsPerThreadIfNarrow;
};

void ChooseTiles(Tiling& tiling, PixelCounts counts) {
  const size_t pixels = counts.per_tile;
  const Convolution& op = tiling.op;
  // Windows overlap, so a flat tile would stage each row several times.
  const size_t rows =
      std::min<size_t>(op.rows.taps > 1 ? std::min(kTallRows, pixels / 12) : 1, op.rows.output);
  tiling.column_tiles = std::max<size_t>(op.columns.output * rows / pixels, 1);
  const size_t columns = DivideRoundingUp(op.columns.output, tiling.column_tiles);
  tiling.row_tiles = std::max<size_t>(op.rows.output / std::max(pixels / columns, rows), 1);

  // Threads want equal shares. Cutting the picture keeps each half in one core's cache.
  const size_t threads = tiling.threads;
  size_t& cuts = op.rows.output >= 2 * threads ? tiling.row_tiles : tiling.column_tiles;
  const size_t all_pixels = size_t{op.rows.output} * op.columns.output;
  const bool narrow = op.output_channels <= threads * kCacheLine;
  const size_t least = narrow ? counts.per_thread_if_narrow : kPixelsPerThread;
  if (all_pixels >= threads * least && tiling.row_tiles * tiling.column_tiles % threads != 0) {
    cuts = RoundUp(cuts, threads);
  }
  // Whole groups of six columns suit the inner loop.
  const size_t width = DivideRoundingUp(op.columns.output, tiling.column_tiles);
  tiling.tile_columns = std::min<size_t>(RoundUp(width, 6), op.columns.output);
  tiling.tile_rows = DivideRoundingUp(op.rows.output, tiling.row_tiles);
}

bool ShrinkToFit(Tiling& tiling) {
  const Convolution& op = tiling.op;
  // Before depthwise quads are made, all the channels are staged as they are.
  const size_t numbers = HasDepthwisePairs(op, tiling.form)
                             ? tiling.column_numbers
                             : std::max<size_t>(tiling.column_numbers, op.input_channels);
  while (true) {
    tiling.separate_rows = tiling.tile_rows * op.rows.taps < Span(op.rows, tiling.tile_rows);
    const size_t pixels = kMaxStagedNumbers / numbers;
    if (tiling.StagedColumns(tiling.tile_columns) <= pixels / tiling.StagedRows(tiling.tile_rows)) {
      break;
    }
    size_t& size = tiling.tile_rows > 1 ? tiling.tile_rows : tiling.tile_columns;
    if (size == 1) return false;
    size /= 2;
  }
  tiling.row_tiles = DivideRoundingUp(op.rows.output, tiling.tile_rows);
  tiling.column_tiles = DivideRoundingUp(op.columns.output, tiling.tile_columns);
  return true;
}

void LayOutRuns(Tiling& tiling) {
  const Convolution& op = tiling.op;
  const size_t column = tiling.column_numbers;
  const size_t taps = tiling.form.lane_numbers;
  size_t places = tiling.StagedColumns(tiling.tile_columns);
  if (!HasDepthwisePairs(op, tiling.form)) places = DivideRoundingUp(places, tiling.column_step);
  tiling.pitch = places * column;
  tiling.pixel_step = op.columns.stride / tiling.column_step * column;
  tiling.step_numbers =
      op.depthwise != 0 ? taps * op.columns.dilation / tiling.column_step * column : taps;
  tiling.row_step = (tiling.separate_rows ? op.rows.taps : op.rows.stride) * tiling.pitch;
  const size_t runs_per_row = op.depthwise != 0 || op.columns.dilation == 1 ? 1 : op.columns.taps;
  tiling.runs = op.rows.taps * runs_per_row;
  tiling.run_length = op.depth() / tiling.runs;
  tiling.run_steps = DivideRoundingUp(tiling.run_length, taps);
}

std::optional<Tiling> PlanWithPixels(const Convolution& op, const TileForm& form,
                                     const ThreadPool& pool, PixelCounts pixels) {
  if (op.depth() > kMaxDepth) return std::nullopt;
  const bool skips_columns = op.depthwise != 0 && op.columns.stride % 2 == 0;
  Tiling tiling{.op = Simplified(op),
                .form = form,
                .threads = pool.ThreadsFor(EstimatedCycles(op, form)),
                .column_numbers = NumbersPerColumn(op, form),
                .column_step = skips_columns ? 2U : 1U};
  ChooseTiles(tiling, pixels);
  if (!ShrinkToFit(tiling)) return std::nullopt;
  const size_t most_columns = kMaxStagedPerTap * tiling.tile_columns * op.columns.taps;
  if (tiling.StagedColumns(tiling.tile_columns) > most_columns) return std::nullopt;
  LayOutRuns(tiling);
  const size_t tiles = tiling.op.batch * tiling.row_tiles * tiling.column_tiles;

  tiling.channel_parts = std::min(DivideRoundingUp(tiling.threads, tiles),
                                  DivideRoundingUp(op.output_channels, form.block_channels));
  return tiling;
}

}  // namespace

Tile Tiling::TileOf(size_t task) const {
  const size_t place = task / channel_parts;
  const size_t band = place / column_tiles;
  const size_t first_column = place % column_tiles * tile_columns;
  return {band / row_tiles,
          Part(band % row_tiles, row_tiles, op.rows.output),
          {first_column, std::min<size_t>(first_column + tile_columns, op.columns.output)},
          Part(task % channel_parts, channel_parts,
               DivideRoundingUp(op.output_channels, form.block_channels))};
}

std::span<const size_t> Tiling::ListRuns(Scratch& scratch) const {
  auto* offsets = scratch.Take<size_t>(runs);
  const size_t tap_step = (separate_rows ? 1 : op.rows.dilation) * pitch;
  const size_t runs_per_row = runs / op.rows.taps;
  for (size_t i = 0; i < op.rows.taps; ++i) {
    for (size_t j = 0; j < runs_per_row; ++j) {
      offsets[i * runs_per_row + j] = i * tap_step + j * op.columns.dilation * column_numbers;
    }
  }
  return {offsets, runs};
}

size_t Tiling::StagedRows(size_t output_rows) const {
  return separate_rows ? output_rows * op.rows.taps : Span(op.rows, output_rows);
}

size_t Tiling::StagedColumns(size_t output_columns) const {
  if (!HasDepthwisePairs(op, form)) return Span(op.columns, output_columns);
  const size_t last_pair = size_t{op.columns.taps - 1} / 2 * 2 * op.columns.dilation;
  return ((output_columns - 1) * op.columns.stride + last_pair) / column_step + 1;
}

std::optional<Tiling> PlanTiling(const Convolution& op, const TileForm& form,
                                 const ThreadPool& pool) {
  return PlanWithPixels(op, form, pool, {PixelsPerTile(op, form)});
}

std::optional<Tiling> PlanQuads(const Convolution& op, const TileForm& form,
                                const ThreadPool& pool) {
  // With more channels, four times a sum could overflow. With fewer, the transforms cost too much.
  constexpr uint32_t kMostChannels = INT32_MAX / (4 * 9 * 255 * 255);
  if (op.depthwise != 0 || op.input_channels % 2 != 0 || op.input_channels < 12 ||
      op.input_channels > kMostChannels) {
    return std::nullopt;
  }
  Convolution quads = op;
  for (Slide* slide : {&quads.rows, &quads.columns}) {
    if (slide->taps != 3 || slide->stride != 1 || slide->dilation != 1 || slide->output < 6) {
      return std::nullopt;
    }
    *slide = {slide->input, (slide->output + 1) / 2, 4, 2, 1, slide->padding};
  }
  return PlanWithPixels(quads, form, pool, {kQuadsPerTile, kQuadsPerThread});
}

}  // namespace trinity::sim
