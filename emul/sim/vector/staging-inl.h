// Brings a convolution's input and weights into the pairs that sums-inl.h reads; see tiling.h.
#if defined(TRINITY_STAGING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_STAGING_INL_H
#undef TRINITY_STAGING_INL_H
#else
#define TRINITY_STAGING_INL_H
#endif

#include "emul/sim/tiling.h"
#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// A block of channels is two vectors of sums, or one vector of 16-bit numbers.
constexpr size_t kBlockChannels = 2 * kLanes;
static_assert(model::kPanelChannels % kBlockChannels == 0);

// Coding::Decode, to 16 bits.
class ShortDecoder {
 public:
  explicit ShortDecoder(model::Coding coding)
      : flip_(hn::Set(kI16, FlipOf(coding))),
        zero_(hn::Set(kI16, static_cast<int16_t>(coding.zero_point - coding.lowest()))) {}

  // For ForInterleaving of int8, with a zero point for each lane.
  static ShortDecoder WithZeroPoints(const uint8_t* zero_points) {
    ShortDecoder decode({1, INT8_MIN});
    decode.zero_ = decode.ForInterleaving(zero_points);
    return decode;
  }

  HWY_INLINE I16 operator()(const uint8_t* bytes) const {
    return Finish(hn::PromoteTo(kI16, hn::LoadU(kHalfU8, bytes)));
  }

  // The same numbers, in the order of WidenForInterleaving.
  HWY_INLINE I16 ForInterleaving(const uint8_t* bytes) const {
    return Finish(WidenForInterleaving(bytes));
  }

 private:
  HWY_INLINE I16 Finish(I16 bytes) const { return hn::Sub(hn::Xor(bytes, flip_), zero_); }

  I16 flip_;
  I16 zero_;
};

// Stores the pairs of the first kVectors * kLanes channels. Each place has room for a whole block.
template <size_t kVectors>
HWY_INLINE void StorePairs(I16 first, I16 second, int16_t* place) {
  hn::Store(hn::InterleaveLower(kI16, first, second), kI16, place);
  if (kVectors == 2) {
    hn::Store(hn::InterleaveUpper(kI16, first, second), kI16, place + kBlockChannels);
  }
}

// `weights` is the block's part of the panel's first row.
inline void StageWeights(const uint8_t* weights, const ShortDecoder decode, size_t runs,
                         size_t length, int16_t* staged) {
  for (; runs > 0; --runs) {
    for (size_t pair = length / 2; pair > 0; --pair) {
      StorePairs<2>(decode.ForInterleaving(weights),
                    decode.ForInterleaving(weights + model::kPanelChannels), staged);
      weights += size_t{2} * model::kPanelChannels;
      staged += 2 * kBlockChannels;
    }
    if (length % 2 == 0) continue;
    StorePairs<2>(decode.ForInterleaving(weights), hn::Zero(kI16), staged);
    weights += model::kPanelChannels;
    staged += 2 * kBlockChannels;
  }
}

// These two may write up to a vector past their end.
HWY_INLINE void StageZeros(size_t count, int16_t* staged) {
  for (size_t i = 0; i < count; i += kBlockChannels) hn::StoreU(hn::Zero(kI16), kI16, staged + i);
}

HWY_INLINE void StageBytes(const ShortDecoder& decode, Reader<kBlockChannels>& reader,
                           const uint8_t* source, size_t count, int16_t* staged) {
  size_t i = 0;
  for (; i + kBlockChannels <= count; i += kBlockChannels) {
    hn::StoreU(decode(source + i), kI16, staged + i);
  }
  if (i < count) hn::StoreU(decode(reader.At(source + i)), kI16, staged + i);
}

inline void StageInput(const Tiling& tiling, const Tile& tile, const uint8_t* input,
                       int16_t* staged) {
  const model::Convolution& op = tiling.op;
  const ShortDecoder decode(op.input);
  Reader<kBlockChannels> reader(InputEnd(op, input));
  const size_t channels = op.input_channels;
  const StagedArea area(tiling, tile);
  for (size_t y = 0; y < area.rows(); ++y) {
    const StagedRow row = area.Row(y);
    int16_t* target = staged + y * tiling.pitch;
    StageZeros(row.inside.begin * channels, target);
    StageBytes(decode, reader, input + row.first_pixel * channels, row.inside.size() * channels,
               target + row.inside.begin * channels);
    StageZeros((area.columns() - row.inside.end) * channels, target + row.inside.end * channels);
  }
}

// Stages one block of channels for a depthwise convolution.
template <size_t kVectors>
class PairStager {
 public:
  PairStager(const Tiling& tiling, const Tile& tile, const uint8_t* input_end)
      : decode_(tiling.op.input),
        reader_(input_end),
        input_end_(input_end),
        channels_(tiling.op.input_channels),
        width_(tiling.op.columns.input),
        first_(tiling.op.columns.Source(static_cast<int64_t>(tile.columns.begin), 0)),
        step_(static_cast<int64_t>(tiling.column_step)),
        dilation_(tiling.op.columns.dilation),
        count_(tiling.StagedColumns(tile.columns.size())),
        inside_(Inside(first_, step_, count_, width_ - dilation_)) {}

  // `row` points at the block's first channel in an input row, and is null for padding.
  HWY_INLINE void Stage(const uint8_t* row, int16_t* staged) {
    if (row == nullptr) return StageZeros(count_ * kPlace, staged);
    StageEdge(row, {0, inside_.begin}, staged);
    size_t next = inside_.begin;
    // Only at the very end of the input may a whole block not be read.
    const bool readable = input_end_ - row >= (width_ - 1) * channels_ + int64_t{kBlockChannels};
    if (readable && inside_.size() > 0) {
      StageInside(row + (first_ + static_cast<int64_t>(next) * step_) * channels_,
                  staged + next * kPlace);
      next = inside_.end;
    }
    StageEdge(row, {next, count_}, staged);
  }

 private:
  static constexpr size_t kPlace = 2 * kBlockChannels;

  HWY_INLINE void StageEdge(const uint8_t* row, Interval places, int16_t* staged) {
    for (size_t i = places.begin; i < places.end; ++i) {
      const int64_t column = first_ + static_cast<int64_t>(i) * step_;
      const I16 first = Pixel(row, column);
      StorePairs<kVectors>(first, Pixel(row, column + dilation_), staged + i * kPlace);
    }
  }

  HWY_INLINE I16 Pixel(const uint8_t* row, int64_t column) {
    if (column < 0 || column >= width_) return hn::Zero(kI16);
    return decode_.ForInterleaving(reader_.At(row + column * channels_));
  }

  HWY_INLINE void StageInside(const uint8_t* pixel, int16_t* staged) const {
    const ShortDecoder decode = decode_;
    const int64_t to_second = dilation_ * channels_;
    const int64_t to_next = step_ * channels_;
    const int16_t* end = staged + inside_.size() * kPlace;
    if (to_next == to_second) {
      I16 first = decode.ForInterleaving(pixel);
      for (; staged != end; staged += kPlace) {
        const I16 second = decode.ForInterleaving(pixel += to_next);
        StorePairs<kVectors>(first, second, staged);
        first = second;
      }
      return;
    }
    for (int64_t at = 0; staged != end; staged += kPlace, at += to_next) {
      StorePairs<kVectors>(decode.ForInterleaving(pixel + at),
                           decode.ForInterleaving(pixel + at + to_second), staged);
    }
  }

  ShortDecoder decode_;
  Reader<kBlockChannels> reader_;
  const uint8_t* input_end_;
  int64_t channels_;
  int64_t width_;
  int64_t first_;  // the input column of the first place
  int64_t step_;
  int64_t dilation_;
  size_t count_;
  Interval inside_;  // the places whose pair is wholly inside the picture
};

template <size_t kVectors>
HWY_NOINLINE void StagePairs(const Tiling& tiling, const Tile& tile, const uint8_t* input,
                             size_t first_channel, int16_t* staged) {
  const model::Convolution& op = tiling.op;
  const size_t row_bytes = size_t{op.columns.input} * op.input_channels;
  PairStager<kVectors> stager(tiling, tile, InputEnd(op, input));
  const uint8_t* block = input + first_channel;
  for (size_t i = 0, rows = tiling.StagedRows(tile.rows.size()); i < rows; ++i) {
    const int64_t row = tiling.SourceRow(tile, i);
    stager.Stage(
        op.rows.Inside(row) ? block + (tile.item * op.rows.input + row) * row_bytes : nullptr,
        staged + i * tiling.pitch);
  }
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
