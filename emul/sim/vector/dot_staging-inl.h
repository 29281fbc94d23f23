// Brings a tile's input into the form that dot_convolution-inl.h reads; see tiling.h.
#if defined(TRINITY_DOT_STAGING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_DOT_STAGING_INL_H
#undef TRINITY_DOT_STAGING_INL_H
#else
#define TRINITY_DOT_STAGING_INL_H
#endif

#include "emul/sim/tiled_convolution.h"
#include "emul/sim/vector/dot_product-inl.h"
#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// Staged bytes have the signedness that the instruction wants, whatever the tensor's.
struct StagedCoding {
  uint8_t flip;
  int32_t zero_point;

  explicit StagedCoding(model::Coding stored)
      : flip(FlipOf(stored) ^ (kSignedInputs ? 0x80 : 0)),
        zero_point(stored.zero_point - stored.lowest() - (kSignedInputs ? 128 : 0)) {}
};

// The rows as they are, padded with the zero point, `pitch` bytes apart. This may write up to a
// vector past their end.
HWY_NOINLINE inline void StageByteRows(const Tiling& tiling, const Tile& tile, const uint8_t* input,
                                       size_t pitch, uint8_t* staged) {
  const StagedCoding coding(tiling.op.input);
  const U8 flip = hn::Set(kU8, coding.flip);
  const U8 padding = hn::Set(kU8, static_cast<uint8_t>(coding.zero_point));
  const auto pad = [&](size_t count, uint8_t* target) {
    for (size_t i = 0; i < count; i += kVectorBytes) hn::StoreU(padding, kU8, target + i);
  };
  Reader<> reader(InputEnd(tiling.op, input));
  const size_t channels = tiling.op.input_channels;
  const StagedArea area(tiling, tile);
  for (size_t y = 0; y < area.rows(); ++y) {
    const StagedRow row = area.Row(y);
    uint8_t* target = staged + y * pitch;
    pad(row.inside.begin * channels, target);
    const uint8_t* source = input + row.first_pixel * channels;
    uint8_t* inside = target + row.inside.begin * channels;
    for (size_t i = 0, count = row.inside.size() * channels; i < count; i += kVectorBytes) {
      hn::StoreU(hn::Xor(hn::LoadU(kU8, reader.At(source + i)), flip), kU8, inside + i);
    }
    pad((area.columns() - row.inside.end) * channels, target + row.inside.end * channels);
  }
}

// For a depthwise convolution, a few panels of channels at a time. Each place holds, in a channel's
// lane, its bytes under four column taps. So it is a place further right, moved up by the taps
// between them. A byte from beyond the end of a row only ever meets a weight of zero.
class QuadStager {
 public:
  QuadStager(const Tiling& tiling, const Tile& tile, const uint8_t* input, Scratch& scratch)
      : channels_(tiling.op.input_channels),
        dilation_(tiling.op.columns.dilation),
        column_step_(tiling.column_step),
        place_bytes_(tiling.column_numbers),
        count_(tiling.StagedRows(tile.rows.size()) * (tiling.pitch / place_bytes_)),
        pixels_(
            scratch.Take<uint8_t>((count_ * column_step_ + dilation_) * channels_ + kVectorBytes)) {
    const size_t row_bytes = tiling.pitch / place_bytes_ * column_step_ * channels_;
    StageByteRows(tiling, tile, input, row_bytes, pixels_);
  }

  template <size_t kVectors>
  void Stage(size_t first_channel, uint8_t* staged) const {
    if (column_step_ == 2) return StageChains<kVectors, 2>(pixels_ + first_channel, staged);
    StageChains<kVectors, 1>(pixels_ + first_channel, staged);
  }

 private:
  template <size_t kVectors, size_t kColumnStep>
  HWY_NOINLINE void StageChains(const uint8_t* pixels, uint8_t* staged) const {
    // In locals, which the stores of bytes cannot change.
    const size_t tap_step = dilation_ * channels_;
    const auto pixel_step = static_cast<int64_t>(kColumnStep * tap_step);
    const auto place_step = static_cast<int64_t>(dilation_ * place_bytes_);
    const auto widened = [](const uint8_t* bytes) TRINITY_INLINE {
      return hn::PromoteTo(kI32, hn::LoadU(kQuarterU8, bytes));
    };
    for (size_t last = count_ - std::min(dilation_, count_); last < count_; ++last) {
      I32 quads[kVectors];
      Unrolled<kVectors>([&](auto v) TRINITY_INLINE { quads[v] = hn::Zero(kI32); });
      auto pixel = static_cast<int64_t>(last * kColumnStep * channels_);
      for (auto place = static_cast<int64_t>(last * place_bytes_); place >= 0;
           place -= place_step, pixel -= pixel_step) {
        Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
          const uint8_t* bytes = pixels + pixel + v * kLanes;
          I32 taps = widened(bytes);
          if (kColumnStep == 2) taps = hn::Or(taps, hn::ShiftLeft<8>(widened(bytes + tap_step)));
          quads[v] = hn::Or(hn::ShiftLeft<8 * kColumnStep>(quads[v]), taps);
          hn::Store(hn::BitCast(kU8, quads[v]), kU8, staged + place + v * kVectorBytes);
        });
      }
    }
  }

  size_t channels_;
  size_t dilation_;
  size_t column_step_;
  size_t place_bytes_;
  size_t count_;     // of places
  uint8_t* pixels_;  // all the channels of each column
};

// Where each pixel of a tile has its window in the staged input, and its bytes in the output. The
// last pixel is repeated, so that the last group can be a whole one.
class PixelList {
 public:
  static constexpr size_t kMostInGroup = 8;

  PixelList(const Tiling& tiling, const Patch& patch, Scratch& scratch)
      : size_(patch.rows * patch.columns),
        windows_(List(patch, tiling.row_step, tiling.pixel_step, scratch)),
        outputs_(List(patch, patch.row_bytes, patch.pixel_bytes, scratch)) {}

  size_t size() const { return size_; }
  const uint32_t* windows() const { return windows_; }
  const uint32_t* outputs() const { return outputs_; }

 private:
  // Neither a staged tile nor a tensor reaches 2^32 bytes.
  static const uint32_t* List(const Patch& patch, size_t row_step, size_t column_step,
                              Scratch& scratch) {
    auto* list = scratch.Take<uint32_t>(patch.rows * patch.columns + kMostInGroup + kLanes);
    auto first = hn::Mul(hn::Iota(kU32, 0), hn::Set(kU32, column_step));
    uint32_t* row = list;
    for (size_t y = 0; y < patch.rows; ++y, row += patch.columns) {
      auto next = first;
      for (size_t x = 0; x < patch.columns; x += kLanes) {
        hn::StoreU(next, kU32, row + x);
        next = hn::Add(next, hn::Set(kU32, kLanes * column_step));
      }
      first = hn::Add(first, hn::Set(kU32, row_step));
    }
    std::fill_n(row, kMostInGroup, row[-1]);
    return list;
  }

  size_t size_;
  const uint32_t* windows_;
  const uint32_t* outputs_;
};

// Adds up a vector's parts of four lanes.
template <class D>
HWY_INLINE hn::Vec128<int32_t> SumOfParts(D /*tag*/, hn::Vec<D> sums) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return sums;
  } else {
    const hn::Half<D> half;
    return SumOfParts(half, hn::Add(hn::LowerHalf(sums), hn::UpperHalf(half, sums)));
  }
}

// The sum of the lanes of each.
HWY_INLINE hn::Vec128<int32_t> SumsOfFour(const I32 (&sums)[4]) {
  const auto merge = [](auto tag, auto a, auto b) TRINITY_INLINE {
    return hn::Add(hn::BitCast(kI32, hn::InterleaveLower(tag, a, b)),
                   hn::BitCast(kI32, hn::InterleaveUpper(tag, a, b)));
  };
  return SumOfParts(kI32, merge(kI64, hn::BitCast(kI64, merge(kI32, sums[0], sums[1])),
                                hn::BitCast(kI64, merge(kI32, sums[2], sums[3]))));
}

// For an ordinary convolution: the sum of the staged bytes in each listed window.
HWY_NOINLINE inline const int32_t* SumWindows(const uint8_t* staged, const PixelList& pixels,
                                              std::span<const size_t> runs, size_t run_length,
                                              Scratch& scratch) {
  auto* all = scratch.Take<int32_t>(pixels.size() + PixelList::kMostInGroup);
  const size_t last = (run_length - 1) / kVectorBytes * kVectorBytes;
  const U8 ones = hn::Set(kU8, 1);
  const U8 last_ones = hn::IfThenElseZero(hn::FirstN(kU8, run_length - last), ones);
  for (size_t first = 0; first < pixels.size(); first += 4) {
    const uint32_t* windows = pixels.windows() + first;
    I32 sums[4] = {hn::Zero(kI32), hn::Zero(kI32), hn::Zero(kI32), hn::Zero(kI32)};
    const auto add = [&](const uint8_t* inputs, U8 weights) TRINITY_INLINE {
      Unrolled<4>([&](auto p) TRINITY_INLINE {
        sums[p] = AddQuadProducts(sums[p], hn::LoadU(kU8, inputs + windows[p]), weights);
      });
    };
    for (const size_t run : runs) {
      for (size_t k = 0; k < last; k += kVectorBytes) add(staged + run + k, ones);
      add(staged + run + last, last_ones);
    }
    hn::StoreU(SumsOfFour(sums), hn::Full128<int32_t>(), all + first);
  }
  std::fill_n(all + pixels.size(), PixelList::kMostInGroup, all[pixels.size() - 1]);
  return all;
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
