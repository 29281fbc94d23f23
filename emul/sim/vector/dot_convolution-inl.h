// Convolutions of every kind, by an instruction that adds four products of bytes to each lane.
//
// Neither zero point fits into those bytes, so both are taken out of the sum. With inputs x,
// weights w and their zero points a and b, over a window of n taps:
//
//   sum (x - a)(w - b)  =  sum x w  -  a (sum w - n b)  -  b sum x
//
// The second term joins the bias as the weights are staged. The third is needed only where b is
// not zero. All of it wraps, as the reference's sum does. Nothing is kept from run to run, so an
// application may rewrite its weights.
#if defined(TRINITY_DOT_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_DOT_CONVOLUTION_INL_H
#undef TRINITY_DOT_CONVOLUTION_INL_H
#else
#define TRINITY_DOT_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/dot_staging-inl.h"
#include "emul/sim/vector/finisher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// How many panels are computed at once: as many as leave registers for the sums of six pixels. A
// depthwise convolution must also stage them, and with fewer its tile stays in the first-level
// cache.
constexpr size_t kDensePanels = kSumRegisters / 6 / kPanelVectors;
constexpr size_t kDepthwisePanels = DivideRoundingUp(2, kPanelVectors);

constexpr TileForm kDotForm{.lane_numbers = 4,
                            .block_channels = model::kPanelChannels,
                            .staged_channels = kDepthwisePanels * model::kPanelChannels,
                            .lanes = kLanes};

// The output channels that are computed at once, and their staged weights.
template <size_t kVectors>
struct DotBlock {
  size_t first_channel;
  size_t channels;
  const uint8_t* weights;  // kVectors for each step through a window
  I32 start[kVectors];
  I32 zero_points[kVectors];
  bool has_zero_points;
};

// Adds the products of each pixel's window, which the `steps` walk four taps at a time.
template <bool kDepthwise, size_t kVectors, size_t kSums>
HWY_INLINE void AddWindows(I32 (&sums)[kSums], const uint8_t* staged, const uint32_t* listed,
                           std::span<const size_t> steps, const uint8_t* weights) {
  size_t windows[kSums / kVectors];
  Unrolled<kSums / kVectors>([&](auto p) TRINITY_INLINE { windows[p] = listed[p]; });
  const size_t* step = steps.data();
  do {
    const uint8_t* inputs = staged + *step;
    U8 factors[kVectors];
    Unrolled<kVectors>(
        [&](auto v) TRINITY_INLINE { factors[v] = hn::Load(kU8, weights + v * kVectorBytes); });
    Unrolled<kSums / kVectors>([&](auto p) TRINITY_INLINE {
      const uint8_t* place = inputs + windows[p];
      const U8 shared = hn::BitCast(kU8, hn::Set(kI32, LoadAt<int32_t>(place, 0)));
      Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
        const U8 quads = kDepthwise ? hn::Load(kU8, place + v * kVectorBytes) : shared;
        sums[p * kVectors + v] = AddQuadProducts(sums[p * kVectors + v], quads, factors[v]);
      });
    });
    weights += kVectors * kVectorBytes;
  } while (++step != steps.data() + steps.size());
}

class DotTask {
 public:
  DotTask(const ConvolutionJob& job, size_t task, Scratch& scratch)
      : job_(job),
        tiling_(job.tiling),
        op_(tiling_.op),
        tile_(tiling_.TileOf(task)),
        runs_(tiling_.ListRuns(scratch)),
        steps_(ListSteps(scratch)),
        // Staging and the sums of windows may both go a vector too far.
        staged_(scratch.Take<uint8_t>(tiling_.staged_numbers() + kVectorBytes)),
        patch_(Patch::Of(op_, job.at.output, tile_, 0)),
        pixels_(tiling_, patch_, scratch),
        scratch_(scratch) {}

  void Run() {
    const size_t panels = std::min(tile_.blocks.size(), kDensePanels);
    // A depthwise convolution also stages its zero points as weights.
    const size_t sets = op_.depthwise != 0 ? 2 : 1;
    weights_ = scratch_.Take<uint8_t>(sets * steps_.size() * panels * 4 * model::kPanelChannels);
    if (op_.depthwise != 0) {
      stager_.emplace(tiling_, tile_, job_.at.input, scratch_);
      RunBlocks<true, kDepthwisePanels>();
    } else {
      StageByteRows(tiling_, tile_, job_.at.input, tiling_.pitch, staged_);
      RunBlocks<false, kDensePanels>();
    }
  }

 private:
  std::span<const size_t> ListSteps(Scratch& scratch) const {
    const size_t count = runs_.size() * tiling_.run_steps;
    auto* steps = scratch.Take<size_t>(count);
    for (size_t* step = steps; const size_t run : runs_) {
      for (size_t i = 0; i < tiling_.run_steps; ++i) *step++ = run + i * tiling_.step_numbers;
    }
    return {steps, count};
  }

  // Blocks are of like size, since a small one makes poor use of each input that it loads.
  template <bool kDepthwise, size_t kMostPanels>
  void RunBlocks() {
    size_t panel = tile_.blocks.begin;
    for (size_t left = DivideRoundingUp(tile_.blocks.size(), kMostPanels); left > 0; --left) {
      const size_t first = panel * model::kPanelChannels;
      panel += DivideRoundingUp(tile_.blocks.end - panel, left);
      const size_t end = std::min<size_t>(panel * model::kPanelChannels, op_.output_channels);
      RunBlock<kDepthwise, kMostPanels * kPanelVectors>(first, end - first);
    }
  }

  template <bool kDepthwise, size_t kVectors>
  void RunBlock(size_t first_channel, size_t channels) {
    if constexpr (kVectors > 1) {
      if (channels <= (kVectors - 1) * kLanes) {
        return RunBlock<kDepthwise, kVectors - 1>(first_channel, channels);
      }
    }
    const auto scales = ScalesOf<kVectors>(op_, job_.at.weights, first_channel);
    DotBlock<kVectors> block{first_channel, channels, weights_};
    LoadZeroPoints(block);
    StageWeights(scales, block);
    if constexpr (kDepthwise) {
      stager_->Stage<kVectors>(first_channel, staged_);
      if (block.has_zero_points) StageZeroPoints(block);
    } else if (block.has_zero_points && window_sums_ == nullptr) {
      window_sums_ = SumWindows(staged_, pixels_, runs_, tiling_.run_length, scratch_);
    }
    WithFinisher(scales, op_.output,
                 [&](const auto& finish) { Convolve<kDepthwise>(block, finish); });
  }

  template <size_t kVectors>
  void LoadZeroPoints(DotBlock<kVectors>& block) const {
    I32 any = hn::Zero(kI32);
    for (size_t v = 0; v < kVectors; ++v) {
      block.zero_points[v] = job_.zero_points == nullptr
                                 ? hn::Set(kI32, op_.weight_zero_point)
                                 : LoadSigned(job_.zero_points + block.first_channel + v * kLanes);
      any = hn::Or(any, block.zero_points[v]);
    }
    block.has_zero_points = !hn::AllTrue(kI32, hn::Eq(any, hn::Zero(kI32)));
  }

  // Also sets the block's `start`. A run that is no multiple of four ends with weights of zero.
  template <size_t kVectors>
  HWY_NOINLINE void StageWeights(const std::array<ChannelScales, kVectors>& scales,
                                 DotBlock<kVectors>& block) const {
    constexpr size_t kRowBytes = model::kPanelChannels;
    const size_t panel_bytes = op_.panel_bytes();
    const size_t run_length = tiling_.run_length;
    const uint8_t* rows = job_.at.weights + sizeof(model::PanelHeader) +
                          block.first_channel / model::kPanelChannels * panel_bytes;
    Reader<4 * kRowBytes> reader(job_.at.weights + op_.panels() * panel_bytes);
    const U8 ones = hn::Set(kU8, 1);
    I32 totals[kVectors];
    Unrolled<kVectors>([&](auto v) TRINITY_INLINE { totals[v] = hn::Zero(kI32); });
    uint8_t* staged = weights_;
    for (size_t run = runs_.size(); run > 0; --run, rows += run_length * kRowBytes) {
      for (size_t k = 0; k < run_length; k += 4, staged += kVectors * kVectorBytes) {
        const U8 taps = FirstBytes(run_length - k);
        Unrolled<DivideRoundingUp(kVectors, kPanelVectors)>([&](auto panel) TRINITY_INLINE {
          const PanelQuads quads =
              LoadPanelQuads(reader.At(rows + panel * panel_bytes + k * kRowBytes));
          Unrolled<std::min(kPanelVectors, kVectors - panel * kPanelVectors)>(
              [&](auto i) TRINITY_INLINE {
                const size_t v = panel * kPanelVectors + i;
                const U8 weights = hn::And(quads[i], taps);
                totals[v] = AddQuadProducts(totals[v], ones, weights);
                hn::Store(weights, kU8, staged + v * kVectorBytes);
              });
        });
      }
    }
    const I32 depth = hn::Set(kI32, static_cast<int32_t>(op_.depth()));
    const I32 input_zero = hn::Set(kI32, StagedCoding(op_.input).zero_point);
    Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
      const I32 centred = hn::Sub(totals[v], hn::Mul(depth, block.zero_points[v]));
      block.start[v] = hn::Sub(scales[v].bias, hn::Mul(input_zero, centred));
    });
  }

  // Has the bits of each lane's first `count` bytes, or of all four.
  HWY_INLINE static U8 FirstBytes(size_t count) {
    return hn::BitCast(kU8, hn::Set(kU32, count < 4 ? (1U << 8 * count) - 1 : UINT32_MAX));
  }

  // Follows the weights with a second set, which holds a channel's zero point at each real tap.
  template <size_t kVectors>
  void StageZeroPoints(const DotBlock<kVectors>& block) const {
    for (size_t v = 0; v < kVectors; ++v) {
      const I32 byte = hn::And(block.zero_points[v], hn::Set(kI32, 0xFF));
      const U8 four = hn::BitCast(kU8, hn::Mul(byte, hn::Set(kI32, 0x01010101)));
      uint8_t* staged = weights_ + (steps_.size() * kVectors + v) * kVectorBytes;
      for (size_t run = runs_.size(); run > 0; --run) {
        for (size_t k = 0; k < tiling_.run_length; k += 4, staged += kVectors * kVectorBytes) {
          hn::Store(hn::And(four, FirstBytes(tiling_.run_length - k)), kU8, staged);
        }
      }
    }
  }

  template <bool kDepthwise, size_t kVectors, class Finish>
  void Convolve(const DotBlock<kVectors>& block, const Finish& finish) const {
    constexpr size_t kGroup = std::min(kSumRegisters / kVectors, PixelList::kMostInGroup);
    const size_t count = pixels_.size();
    // One or two pixels that are left over get a small group. A fully connected layer is no more.
    const size_t left_over = count % kGroup <= 2 ? count % kGroup : 0;
    ConvolveGroups<kDepthwise, kGroup>({0, count - left_over}, block, finish);
    ConvolveGroups<kDepthwise, 2>({count - left_over, count}, block, finish);
  }

  template <bool kDepthwise, size_t kPixels, size_t kVectors, class Finish>
  HWY_NOINLINE void ConvolveGroups(Interval range, const DotBlock<kVectors>& block,
                                   const Finish& finish) const {
    const std::span<const size_t> steps = steps_;
    uint8_t* output = patch_.start + block.first_channel;
    for (size_t first = range.begin; first < range.end; first += kPixels) {
      const uint32_t* windows = pixels_.windows() + first;
      I32 sums[kPixels * kVectors];
      const auto set_sums = [&](const auto& value) TRINITY_INLINE {
        Unrolled<kPixels * kVectors>([&](auto i) TRINITY_INLINE { sums[i] = value(i); });
      };
      if (!block.has_zero_points) {
        set_sums([&](size_t i) TRINITY_INLINE { return block.start[i % kVectors]; });
      } else if constexpr (kDepthwise) {
        set_sums([](size_t) TRINITY_INLINE { return hn::Zero(kI32); });
        AddWindows<true, kVectors>(sums, staged_, windows, steps,
                                   block.weights + steps.size() * kVectors * kVectorBytes);
        set_sums([&](size_t i)
                     TRINITY_INLINE { return hn::Sub(block.start[i % kVectors], sums[i]); });
      } else {
        set_sums([&](size_t i) TRINITY_INLINE {
          const I32 window = hn::Set(kI32, window_sums_[first + i / kVectors]);
          return hn::Sub(block.start[i % kVectors],
                         hn::Mul(window, block.zero_points[i % kVectors]));
        });
      }
      AddWindows<kDepthwise, kVectors>(sums, staged_, windows, steps, block.weights);
      StorePixels<kVectors>(sums, finish, block.channels, output, pixels_.outputs() + first);
    }
  }

  template <size_t kVectors, size_t kSums, class Finish>
  HWY_INLINE static void StorePixels(const I32 (&sums)[kSums], const Finish& finish,
                                     size_t channels, uint8_t* output, const uint32_t* listed) {
    constexpr size_t kPixelBytes = kVectors * kLanes;
    HWY_ALIGN uint8_t bytes[RoundUp(kSums + 1, 4) * kLanes];
    Unrolled<DivideRoundingUp(kSums, 4)>([&](auto group) TRINITY_INLINE {
      hn::Store(finish.template BytesOf<group, kVectors>(sums), kU8, bytes + group * kVectorBytes);
    });
    const auto for_each = [&](const auto& copy) TRINITY_INLINE {
      Unrolled<kSums / kVectors>(
          [&](auto p) TRINITY_INLINE { copy(output + listed[p], bytes + p * kPixelBytes); });
    };
    if (channels != kPixelBytes) return for_each(PartCopier<kPixelBytes>(channels));
    for_each([](uint8_t* to, const uint8_t* from)
                 TRINITY_INLINE { std::memcpy(to, from, kPixelBytes); });
  }

  const ConvolutionJob& job_;
  const Tiling& tiling_;
  const model::Convolution& op_;
  Tile tile_;
  std::span<const size_t> runs_;
  std::span<const size_t> steps_;
  uint8_t* staged_;
  Patch patch_;
  PixelList pixels_;
  Scratch& scratch_;
  uint8_t* weights_ = nullptr;
  const int32_t* window_sums_ = nullptr;  // once a block has needed them
  std::optional<QuadStager> stager_;
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
