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

// For an ordinary convolution: the rows as they are, padded with the zero point. This may write up
// to a vector past their end.
HWY_NOINLINE inline void StageByteRows(const Tiling& tiling, const Tile& tile, const uint8_t* input,
                                       uint8_t* staged) {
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
    uint8_t* target = staged + y * tiling.pitch;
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
// lane, its bytes under four column taps. So it is the place one tap to the right, moved up by a
// byte. A byte from beyond the end of a row only ever meets a weight of zero.
class QuadStager {
 public:
  QuadStager(const Tiling& tiling, const Tile& tile, const uint8_t* input, Scratch& scratch)
      : flip_(StagedCoding(tiling.op.input).flip),
        dilation_(tiling.op.columns.dilation),
        place_bytes_(tiling.column_numbers) {
    const model::Convolution& op = tiling.op;
    const size_t channels = op.input_channels;
    const size_t whole_panels = RoundUp(channels, model::kPanelChannels);
    auto* padding = scratch.Take<uint8_t>(whole_panels);
    std::memset(padding, op.input.zero_point, whole_panels);
    // The last pixels are read from a copy, where a whole panel can be read from each.
    const uint8_t* end = InputEnd(op, input);
    const uint8_t* tail = end - std::min<size_t>(end - input, whole_panels - 1);
    auto* copy = scratch.Take<uint8_t>(2 * whole_panels);
    std::memcpy(copy, tail, end - tail);

    const size_t pitch = tiling.pitch / place_bytes_;
    count_ = tiling.StagedRows(tile.rows.size()) * pitch;
    pixels_ = scratch.Take<const uint8_t*>(count_);
    std::fill_n(pixels_, count_, padding);
    const StagedArea area(tiling, tile);
    for (size_t y = 0; y < area.rows(); ++y) {
      const StagedRow row = area.Row(y);
      const uint8_t** places = pixels_ + y * pitch + row.inside.begin;
      const uint8_t* pixel = input + row.first_pixel * channels;
      for (size_t i = row.inside.size(); i > 0; --i, pixel += channels) {
        *places++ = pixel < tail ? pixel : copy + (pixel - tail);
      }
    }
  }

  template <size_t kVectors>
  HWY_NOINLINE void Stage(size_t first_channel, uint8_t* staged) const {
    // In locals, which the stores of bytes cannot change.
    const I32 flip = hn::Set(kI32, flip_);
    const uint8_t* const* pixels = pixels_;
    const size_t place_bytes = place_bytes_;
    const auto dilation = static_cast<int64_t>(dilation_);
    for (size_t chain = 0; chain < std::min(dilation_, count_); ++chain) {
      I32 quads[kVectors];
      Unrolled<kVectors>([&](auto v) TRINITY_INLINE { quads[v] = hn::Zero(kI32); });
      for (auto i = static_cast<int64_t>(count_ - 1 - chain); i >= 0; i -= dilation) {
        const uint8_t* pixel = pixels[i] + first_channel;
        Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
          const I32 bytes = hn::PromoteTo(kI32, hn::LoadU(kQuarterU8, pixel + v * kLanes));
          quads[v] = hn::Or(hn::ShiftLeft<8>(quads[v]), hn::Xor(bytes, flip));
          hn::Store(hn::BitCast(kU8, quads[v]), kU8, staged + i * place_bytes + v * kVectorBytes);
        });
      }
    }
  }

 private:
  uint8_t flip_;
  size_t dilation_;
  size_t place_bytes_;
  size_t count_;
  const uint8_t** pixels_;  // where each place's channels are read
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
