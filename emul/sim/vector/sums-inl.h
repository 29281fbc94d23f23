// The inner loop that all convolutions share, and the way from its sums to bytes. It keeps the sums
// of a few pixels and one block of channels in registers; tiling.h describes what it reads.
#if defined(TRINITY_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_SUMS_INL_H
#undef TRINITY_SUMS_INL_H
#else
#define TRINITY_SUMS_INL_H
#endif

#include "emul/sim/vector/staging-inl.h"
#include "emul/sim/vector/vnni.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// With AVX2, whose block is a panel, a convolution may leave all but its staging to vnni.h.
enum class InnerLoop { kOwn, kVnni };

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

// What the tasks of one convolution share.
struct ConvolutionJob {
  const model::Convolution& op;
  const Operands& at;
  InnerLoop loop;
  const uint8_t* zero_points = nullptr;  // of the weights, if each channel has its own

  ShortDecoder WeightDecoder(size_t first_channel) const {
    if (zero_points == nullptr) return ShortDecoder({1, op.weight_zero_point});
    return ShortDecoder::WithZeroPoints(zero_points + first_channel);
  }
};

// One block of output channels, and its place in the weights.
struct Block {
  size_t first_channel;
  size_t channels;
  const uint8_t* panel;
  size_t lane;

  Block(const model::Convolution& op, const uint8_t* weights, size_t index)
      : first_channel(index * kBlockChannels),
        channels(std::min(op.output_channels - first_channel, kBlockChannels)),
        panel(weights + first_channel / model::kPanelChannels * op.panel_bytes()),
        lane(first_channel % model::kPanelChannels) {}

  const uint8_t* weights() const { return panel + sizeof(model::PanelHeader) + lane; }
};

// The part of a panel's header that belongs to one vector of channels.
struct ChannelScales {
  I32 bias;
  I32 multiplier;
  I32 shift;

  ChannelScales(const uint8_t* panel, size_t lane) {
    using model::PanelHeader;
    const auto words = [&](size_t offset) {
      return hn::BitCast(kI32, hn::LoadU(kU8, panel + offset + lane * sizeof(int32_t)));
    };
    const auto shifts = hn::LoadU(kQuarterU8, panel + offsetof(PanelHeader, shift) + lane);
    bias = words(offsetof(PanelHeader, bias));
    multiplier = hn::And(words(offsetof(PanelHeader, multiplier)), hn::Set(kI32, INT32_MAX));
    shift = hn::PromoteTo(kI32, hn::BitCast(hn::RebindToSigned<decltype(kQuarterU8)>(), shifts));
    shift = hn::Clamp(shift, hn::Set(kI32, -31), hn::Set(kI32, 31));
  }
};

template <class Rescale>
struct Finisher {
  I32 bias[2];
  Rescale rescale[2];
  Encoder encode;

  Finisher(const ChannelScales& a, const ChannelScales& b, const model::Encoding& output)
      : bias{a.bias, b.bias},
        rescale{{a.multiplier, a.shift}, {b.multiplier, b.shift}},
        encode(output) {}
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

// Calls use(finisher) with the quickest one that is exact for the block.
template <class Use>
HWY_INLINE void WithFinisher(const Block& block, const model::Encoding& output, const Use& use) {
  const ChannelScales first(block.panel, block.lane);
  const ChannelScales second(block.panel, block.lane + kLanes);
  const bool shifts_right =
      hn::AllTrue(kI32, hn::Lt(hn::Max(first.shift, second.shift), hn::Zero(kI32)));
  if (shifts_right && output.low >= output.coding.zero_point) {
    use(Finisher<PositiveRescaler>(first, second, output));
  } else {
    use(Finisher<Rescaler>(first, second, output));
  }
}

// Turns sums, which include the bias, into the bytes of pixels that are `pixel_bytes` apart.
template <size_t kVectors, size_t kSums, class Finish>
HWY_INLINE void StoreSums(const I32 (&sums)[kSums], const Finish& finish, uint8_t* output,
                          size_t pixel_bytes) {
  Unrolled<(kSums + 3) / 4>([&](auto group) TRINITY_INLINE {
    const auto scaled = [&](size_t i) TRINITY_INLINE {
      return 4 * group + i < kSums ? finish.rescale[i % kVectors](sums[4 * group + i])
                                   : hn::Zero(kI32);
    };
    const U8 bytes = finish.encode(scaled(0), scaled(1), scaled(2), scaled(3));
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
