// The way from the sums of an 8-bit convolution to its bytes.
#if defined(TRINITY_FINISHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_FINISHER_INL_H
#undef TRINITY_FINISHER_INL_H
#else
#define TRINITY_FINISHER_INL_H
#endif

#include "emul/sim/tiled_convolution.h"
#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// The TileRunner of a class of tasks.
template <class Task>
void RunTask(const ConvolutionJob& job, size_t task, Scratch& scratch) {
  Task(job, task, scratch).Run();
}

HWY_INLINE I32 LoadSigned(const uint8_t* bytes) {
  const hn::RebindToSigned<decltype(kQuarterU8)> signed_bytes;
  return hn::PromoteTo(kI32, hn::BitCast(signed_bytes, hn::LoadU(kQuarterU8, bytes)));
}

// The part of a panel's header that belongs to one vector of channels.
struct ChannelScales {
  I32 bias;
  I32 multiplier;
  I32 shift;

  ChannelScales(const model::Convolution& op, const uint8_t* weights, size_t first_channel) {
    using model::PanelHeader;
    const uint8_t* panel = weights + first_channel / model::kPanelChannels * op.panel_bytes();
    const size_t lane = first_channel % model::kPanelChannels;
    const auto words = [&](size_t offset) {
      return hn::BitCast(kI32, hn::LoadU(kU8, panel + offset + lane * sizeof(int32_t)));
    };
    bias = words(offsetof(PanelHeader, bias));
    multiplier = hn::And(words(offsetof(PanelHeader, multiplier)), hn::Set(kI32, INT32_MAX));
    shift = LoadSigned(panel + offsetof(PanelHeader, shift) + lane);
    shift = hn::Clamp(shift, hn::Set(kI32, -31), hn::Set(kI32, 31));
  }
};

template <size_t kVectors>
std::array<ChannelScales, kVectors> ScalesOf(const model::Convolution& op, const uint8_t* weights,
                                             size_t first_channel) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{ChannelScales(op, weights, first_channel + kIndex * kLanes)...};
  }(std::make_index_sequence<kVectors>());
}

template <class Rescale, size_t kBlockVectors>
struct Finisher {
  I32 bias[kBlockVectors];
  Rescale rescale[kBlockVectors];
  Encoder encode;

  template <size_t... kIndex>
  Finisher(const std::array<ChannelScales, kBlockVectors>& scales, const model::Encoding& output,
           std::index_sequence<kIndex...> /*vectors*/)
      : bias{scales[kIndex].bias...},
        rescale{{scales[kIndex].multiplier, scales[kIndex].shift}...},
        encode(output) {}

  // The bytes of the `kGroup`th four sums, which include the bias. Each pixel has kVectors sums.
  template <size_t kGroup, size_t kVectors, size_t kSums>
  HWY_INLINE U8 BytesOf(const I32 (&sums)[kSums]) const {
    const auto scaled = [&](size_t i) TRINITY_INLINE {
      return i < kSums ? rescale[i % kVectors](sums[i]) : hn::Zero(kI32);
    };
    return encode(scaled(4 * kGroup), scaled(4 * kGroup + 1), scaled(4 * kGroup + 2),
                  scaled(4 * kGroup + 3));
  }
};

// Calls use(finisher) with the quickest one that is exact for these channels.
template <size_t kVectors, class Use>
HWY_INLINE void WithFinisher(const std::array<ChannelScales, kVectors>& scales,
                             const model::Encoding& output, const Use& use) {
  I32 highest = scales[0].shift;
  for (const ChannelScales& each : scales) highest = hn::Max(highest, each.shift);
  const bool shifts_right = hn::AllTrue(kI32, hn::Lt(highest, hn::Zero(kI32)));
  constexpr auto kAll = std::make_index_sequence<kVectors>();
  if (shifts_right && output.low >= output.coding.zero_point) {
    use(Finisher<PositiveRescaler, kVectors>(scales, output, kAll));
  } else {
    use(Finisher<Rescaler, kVectors>(scales, output, kAll));
  }
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
