// Convolutions of 16 bits, and grouped ones. See product_plan.h.
#if defined(TRINITY_WIDE_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WIDE_CONVOLUTION_INL_H
#undef TRINITY_WIDE_CONVOLUTION_INL_H
#else
#define TRINITY_WIDE_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/wide_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class WideConvolutionTask {
 public:
  WideConvolutionTask(const model::WideConvolution& op, const ProductPlan& plan, const Operands& at,
                      size_t index, Scratch& scratch)
      : op_(op),
        at_(at),
        task_(plan.TaskOf(index)),
        multiplier_(plan, scratch),
        taps_(size_t{op.rows.taps} * op.columns.taps),
        width_(WidthOf(op.input.type)),
        input_end_(at.input + size_t{op.batch} * op.rows.input * op.columns.input *
                                  op.input_channels * width_),
        // A block has all its own channels side by side, and needs no product of matrices.
        channelwise_(op.groups == op.output_channels && op.groups == op.input_channels &&
                     taps_ <= plan.stretch_pairs) {
    FindPixels();
  }

  void Run() const {
    Interval staged{};
    for (size_t block = task_.blocks.begin; block < task_.blocks.end; ++block) {
      const size_t first = block * kBlockChannels;
      const Interval channels{first, std::min<size_t>(first + kBlockChannels, op_.output_channels)};
      const uint8_t* panel = at_.weights + first / model::kPanelChannels * op_.panel_bytes();
      const auto header = LoadAt<model::WidePanelHeader>(panel, 0);
      const size_t width = WidthOf(op_.output.coding.type);
      const BlockTarget target{
          header,
          first % model::kPanelChannels,
          op_.output,
          at_.output + (task_.rows.begin * op_.output_channels + first) * width,
          op_.output_channels * width,
          channels.size()};
      const uint8_t* weights = panel + sizeof header + target.lane;
      if (channelwise_) {
        SumChannelwise(first, weights);
        multiplier_.StoreSums(task_.rows.size(), target);
        continue;
      }
      const Interval groups{GroupOf(channels.begin), GroupOf(channels.end - 1) + 1};
      if (groups.begin != staged.begin || groups.end != staged.end) StageWindows(groups);
      staged = groups;
      StageColumns(first, groups, weights);
      multiplier_.Multiply(task_.rows.size(), groups.size() * op_.depth(), target);
    }
  }

 private:
  size_t GroupOf(size_t channel) const { return channel / (op_.output_channels / op_.groups); }

  void FindPixels() {
    pixels_.resize(task_.rows.size() * taps_);
    const size_t pixel_bytes = op_.input_channels * width_;
    const size_t picture_bytes = pixel_bytes * op_.rows.input * op_.columns.input;
    for (size_t i = 0; i < task_.rows.size(); ++i) {
      const auto place = static_cast<uint32_t>(task_.rows.begin + i);
      const uint32_t line = place / op_.columns.output;
      const uint8_t* picture = at_.input + line / op_.rows.output * picture_bytes;
      reference::ForEachTap(op_, line % op_.rows.output, place % op_.columns.output,
                            [&](size_t tap, size_t pixel) {
                              pixels_[i * taps_ + tap] = picture + pixel * pixel_bytes;
                            });
    }
  }

  HWY_NOINLINE void StageWindows(Interval groups) const {
    const WideShortDecoder decode(op_.input);
    Reader<> reader(input_end_);
    const size_t skip = groups.begin * op_.channels_per_tap() * width_;
    const size_t count = groups.size() * op_.channels_per_tap();
    for (size_t row = 0; row < task_.rows.size(); ++row) {
      int16_t* staged = multiplier_.Row(row);
      for (const uint8_t* pixel : std::span(pixels_).subspan(row * taps_, taps_)) {
        if (pixel == nullptr) {
          StageZeros(count, staged);
        } else {
          decode.Stage(reader, pixel + skip, count, staged);
        }
        staged += count;
      }
    }
  }

  // A column has zeros against the input channels of other groups.
  HWY_NOINLINE void StageColumns(size_t first_channel, Interval groups,
                                 const uint8_t* weights) const {
    const ShortDecoder decode({1, op_.weight_zero_point});
    if (groups.size() == 1) {
      return multiplier_.StageAcross(
          op_.depth(), [=](size_t k) { return decode(weights + k * model::kPanelChannels); });
    }
    int16_t owners[kBlockChannels];
    for (size_t i = 0; i < kBlockChannels; ++i) {
      owners[i] = static_cast<int16_t>(GroupOf(first_channel + i) - groups.begin);
    }
    const I16 owner = hn::LoadU(kI16, owners);
    const auto channels = static_cast<uint32_t>(op_.channels_per_tap());
    const auto count = static_cast<uint32_t>(groups.size());
    multiplier_.StageAcross(count * op_.depth(), [=](uint32_t k) {
      const uint32_t run = k / channels;
      const size_t row = run / count * channels + k % channels;
      return hn::IfThenElseZero(hn::Eq(owner, hn::Set(kI16, static_cast<int16_t>(run % count))),
                                decode(weights + row * model::kPanelChannels));
    });
  }

  HWY_NOINLINE void SumChannelwise(size_t first_channel, const uint8_t* weights) const {
    const WideShortDecoder decode(op_.input);
    const ShortDecoder decode_weights({1, op_.weight_zero_point});
    Reader<> reader(input_end_);
    const size_t skip = first_channel * width_;
    const size_t taps = taps_;
    const auto numbers = [&](const uint8_t* pixel) TRINITY_INLINE {
      return pixel != nullptr ? decode(reader.At(pixel + skip)) : hn::Zero(kI16);
    };
    int16_t* const factors = multiplier_.Row(0);
    for (size_t tap = 0; tap < taps; ++tap) {
      hn::StoreU(decode_weights(weights + tap * model::kPanelChannels), kI16,
                 factors + tap * kBlockChannels);
    }
    for (size_t row = 0; row < task_.rows.size(); ++row) {
      const uint8_t* const* pixels = &pixels_[row * taps];
      // A lane's two products are kept apart, as those of an even channel and of an odd one.
      const I16 evens = hn::BitCast(kI16, hn::Set(kI32, 0xFFFF));
      I32 even = hn::Zero(kI32);
      I32 odd = hn::Zero(kI32);
      for (size_t tap = 0; tap < taps; ++tap) {
        const I16 values = numbers(pixels[tap]);
        const I16 factor = hn::LoadU(kI16, factors + tap * kBlockChannels);
        even = AddPairProducts(even, values, hn::And(evens, factor));
        odd = AddPairProducts(odd, values, hn::AndNot(evens, factor));
      }
      hn::StoreInterleaved2(even, odd, kI32, multiplier_.Sums(row));
    }
  }

  const model::WideConvolution& op_;
  const Operands& at_;
  ProductTask task_;
  BlockMultiplier multiplier_;
  size_t taps_;
  size_t width_;
  const uint8_t* input_end_;
  bool channelwise_;
  std::vector<const uint8_t*> pixels_;  // under each tap of each row, or null for padding
};

inline void Run(const model::WideConvolution& op, const Operands& at, ThreadPool& pool) {
  const size_t outputs_per_group = op.output_channels / op.groups;
  const size_t straddled = outputs_per_group % kBlockChannels == 0 ? 0 : 1;
  const size_t groups_per_block =
      std::min<size_t>(DivideRoundingUp(kBlockChannels, outputs_per_group) + straddled, op.groups);
  // The rows also hold the weights of a channelwise block.
  const size_t depth = op.depth() * (outputs_per_group == 1 ? kBlockChannels : groups_per_block);
  const std::optional<ProductPlan> plan =
      PlanProduct({.batch = 1,
                   .rows = size_t{op.batch} * op.rows.output * op.columns.output,
                   .depth = depth,
                   .blocks = DivideRoundingUp(op.output_channels, kBlockChannels),
                   .row_reach = ReachOf(op.input),
                   .column_reach = ReachOf({NumberType::kInt8, op.weight_zero_point}),
                   .accumulator = op.accumulator},
                  pool);
  if (!plan || !IsShort(op.input)) return reference::Run(op, at);
  pool.Run(plan->tasks(), plan->threads, [&](size_t task, Scratch& scratch) {
    WideConvolutionTask(op, *plan, at, task, scratch).Run();
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
