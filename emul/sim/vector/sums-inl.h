// The inner loop that multiplies pairs of 16-bit numbers. It keeps the sums of a few pixels and one
// block of channels in registers; tiling.h describes what it reads.
#if defined(TRINITY_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_SUMS_INL_H
#undef TRINITY_SUMS_INL_H
#else
#define TRINITY_SUMS_INL_H
#endif

#include "emul/sim/vector/finisher-inl.h"
#include "emul/sim/vector/staging-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// Adds `count` pairs of products to each sum, and returns the end of the weights that it used. In a
// depthwise convolution, the inputs of a pixel's vectors lie kInputStep numbers apart.
template <bool kDepthwise, size_t kVectors, size_t kInputStep = kBlockChannels, size_t kSums>
HWY_INLINE const int16_t* Accumulate(I32 (&sums)[kSums], const int16_t* pairs, size_t pixel_step,
                                     size_t pair_step, const int16_t* weights, size_t count) {
  const int16_t* end = weights + count * 2 * kBlockChannels;
  do {
    const I16 factors[2] = {hn::Load(kI16, weights), hn::Load(kI16, weights + kBlockChannels)};
    Unrolled<kSums / kVectors>([&](auto pixel) TRINITY_INLINE {
      const int16_t* place = pairs + pixel * pixel_step;
      const I32 shared = hn::Set(kI32, LoadAt<int32_t>(reinterpret_cast<const uint8_t*>(place), 0));
      Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
        const I16 values =
            kDepthwise ? hn::Load(kI16, place + v * kInputStep) : hn::BitCast(kI16, shared);
        sums[pixel * kVectors + v] =
            AddPairProducts(sums[pixel * kVectors + v], values, factors[v]);
      });
    });
    pairs += pair_step;
    weights += 2 * kBlockChannels;
  } while (weights != end);
  return end;
}

// Calls visit(size, first) for groups that cover `count` pixels; `size` is a constant. With two
// vectors, six pixels' sums and their operands just fill the sixteen registers.
template <size_t kVectors, class Visit>
HWY_INLINE void InGroups(size_t count, const Visit& visit) {
  constexpr size_t kMost = kVectors == 2 ? 6 : 8;
  size_t first = 0;
  for (; first + kMost <= count; first += kMost) {
    visit(std::integral_constant<size_t, kMost>{}, first);
  }
  for (; first + 2 <= count; first += 2) visit(std::integral_constant<size_t, 2>{}, first);
  if (first < count) visit(std::integral_constant<size_t, 1>{}, first);
}

// One block of output channels, and its place in the weights.
struct Block {
  size_t first_channel;
  size_t channels;
  const uint8_t* weights;  // its part of the panel's first row
  ShortDecoder decode;
  std::array<ChannelScales, 2> scales;

  Block(const ConvolutionJob& job, size_t index)
      : first_channel(index * kBlockChannels),
        channels(std::min(job.op.output_channels - first_channel, kBlockChannels)),
        weights(job.at.weights + first_channel / model::kPanelChannels * job.op.panel_bytes() +
                sizeof(model::PanelHeader) + first_channel % model::kPanelChannels),
        decode(job.zero_points == nullptr
                   ? ShortDecoder({1, job.op.weight_zero_point})
                   : ShortDecoder::WithZeroPoints(job.zero_points + first_channel)),
        scales(ScalesOf<2>(job.op, job.at.weights, first_channel)) {}
};

// Stores the `kIndex`th group of kVectors * kLanes bytes.
template <size_t kVectors, size_t kIndex>
HWY_INLINE void StorePixel(U8 bytes, uint8_t* target) {
  const auto half = kIndex * kVectors < 2 ? hn::LowerHalf(bytes) : hn::UpperHalf(kHalfU8, bytes);
  if constexpr (kVectors == 2) {
    hn::StoreU(half, kHalfU8, target);
  } else {
    hn::StoreU(kIndex % 2 == 0 ? hn::LowerHalf(half) : hn::UpperHalf(kQuarterU8, half), kQuarterU8,
               target);
  }
}

// Turns sums, which include the bias, into the bytes of pixels that are `pixel_bytes` apart.
template <size_t kVectors, size_t kSums, class Finish>
HWY_INLINE void StoreSums(const I32 (&sums)[kSums], const Finish& finish, uint8_t* output,
                          size_t pixel_bytes) {
  Unrolled<(kSums + 3) / 4>([&](auto group) TRINITY_INLINE {
    const U8 bytes = finish.template BytesOf<group, kVectors>(sums);
    Unrolled<std::min<size_t>(kSums - 4 * group, 4) / kVectors>([&](auto i) TRINITY_INLINE {
      StorePixel<kVectors, i>(bytes, output + (4 * group / kVectors + i) * pixel_bytes);
    });
  });
}

// Where whole vectors would spill into other pixels, they go to such a patch first.
inline Patch SparePatch(uint8_t* start, size_t rows, size_t columns) {
  return {start, rows, columns, columns * kBlockChannels, kBlockChannels};
}

HWY_NOINLINE inline void CopyPatch(Patch target, Patch source, size_t channels) {
  for (size_t y = 0; y < target.rows; ++y) {
    for (size_t x = 0; x < target.columns; ++x) {
      CopyBytes(target.At(y, x), source.At(y, x), channels);
    }
  }
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
