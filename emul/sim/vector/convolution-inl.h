// Convolutions of every kind share one inner loop, which keeps the sums of a few pixels and one
// block of channels in registers. tiling.h describes what it reads.
#if defined(TRINITY_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_CONVOLUTION_INL_H
#undef TRINITY_CONVOLUTION_INL_H
#else
#define TRINITY_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/staging-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// What one block of channels of one tile needs. The output has room for kVectors * kLanes channels.
struct BlockWork {
  const Tiling& tiling;
  const int16_t* input;
  const int16_t* weights;
  size_t rows;
  size_t columns;
  uint8_t* output;
  size_t pixel_bytes;
  size_t row_bytes;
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

#define TRINITY_INLINE_LAMBDA __attribute__((always_inline))

template <bool kDepthwise, size_t kVectors, size_t kPixels, class Finish>
HWY_INLINE void ConvolvePixels(const BlockWork& work, const Finish& finish, const int16_t* input,
                               uint8_t* output) {
  constexpr size_t kSums = kPixels * kVectors;
  const Tiling& tiling = work.tiling;
  const size_t pixel_step = tiling.pixel_step;
  const size_t pair_step = kDepthwise ? tiling.pair_step : 2;
  I32 sums[kSums];
  Unrolled<kSums>([&](auto i) TRINITY_INLINE_LAMBDA { sums[i] = finish.bias[i % kVectors]; });

  const int16_t* weights = work.weights;
  const size_t* run = tiling.run_offsets.data();
  const size_t* runs_end = run + tiling.run_offsets.size();
  do {
    const int16_t* pairs = input + *run;
    const int16_t* run_end = weights + tiling.run_pairs * 2 * kBlockChannels;
    do {
      const I16 factors[2] = {hn::Load(kI16, weights), hn::Load(kI16, weights + kBlockChannels)};
      Unrolled<kPixels>([&](auto pixel) TRINITY_INLINE_LAMBDA {
        const int16_t* place = pairs + pixel * pixel_step;
        const I32 shared =
            hn::Set(kI32, LoadAt<int32_t>(reinterpret_cast<const uint8_t*>(place), 0));
        Unrolled<kVectors>([&](auto v) TRINITY_INLINE_LAMBDA {
          const I16 values =
              kDepthwise ? hn::Load(kI16, place + v * kBlockChannels) : hn::BitCast(kI16, shared);
          sums[pixel * kVectors + v] =
              AddPairProducts(sums[pixel * kVectors + v], values, factors[v]);
        });
      });
      pairs += pair_step;
      weights += 2 * kBlockChannels;
    } while (weights != run_end);
  } while (++run != runs_end);

  const size_t pixel_bytes = work.pixel_bytes;
  Unrolled<(kSums + 3) / 4>([&](auto group) TRINITY_INLINE_LAMBDA {
    const auto scaled = [&](size_t i) TRINITY_INLINE_LAMBDA {
      return 4 * group + i < kSums ? finish.rescale[i % kVectors](sums[4 * group + i])
                                   : hn::Zero(kI32);
    };
    const U8 bytes = finish.encode(scaled(0), scaled(1), scaled(2), scaled(3));
    Unrolled<std::min<size_t>(kSums - 4 * group, 4) / kVectors>([&](auto i) TRINITY_INLINE_LAMBDA {
      StorePixel<kVectors, i>(bytes, output + (4 * group / kVectors + i) * pixel_bytes);
    });
  });
}

#undef TRINITY_INLINE_LAMBDA

template <bool kDepthwise, size_t kVectors, class Finish>
HWY_NOINLINE void ConvolveTile(const BlockWork& work, const Finish& finish) {
  // With two vectors, twelve sums and their operands just fill the sixteen registers.
  constexpr size_t kPixels = 6;
  for (size_t y = 0; y < work.rows; ++y) {
    const int16_t* input = work.input + y * work.tiling.row_step;
    uint8_t* output = work.output + y * work.row_bytes;
    const size_t step = work.tiling.pixel_step;
    size_t x = 0;
    for (; x + kPixels <= work.columns; x += kPixels) {
      ConvolvePixels<kDepthwise, kVectors, kPixels>(work, finish, input + x * step,
                                                    output + x * work.pixel_bytes);
    }
    for (; x + 2 <= work.columns; x += 2) {
      ConvolvePixels<kDepthwise, kVectors, 2>(work, finish, input + x * step,
                                              output + x * work.pixel_bytes);
    }
    if (x < work.columns) {
      ConvolvePixels<kDepthwise, kVectors, 1>(work, finish, input + x * step,
                                              output + x * work.pixel_bytes);
    }
  }
}

template <bool kDepthwise, size_t kVectors>
void ConvolveBlock(const BlockWork& work, const uint8_t* panel, size_t lane) {
  const ChannelScales first(panel, lane);
  const ChannelScales second(panel, lane + kLanes);
  const model::Encoding& output = work.tiling.op.output;
  const bool shifts_right =
      hn::AllTrue(kI32, hn::Lt(hn::Max(first.shift, second.shift), hn::Zero(kI32)));
  if (shifts_right && output.low >= output.coding.zero_point) {
    ConvolveTile<kDepthwise, kVectors>(work, Finisher<PositiveRescaler>(first, second, output));
  } else {
    ConvolveTile<kDepthwise, kVectors>(work, Finisher<Rescaler>(first, second, output));
  }
}

class ConvolutionTask {
 public:
  ConvolutionTask(const Tiling& tiling, const Operands& at, size_t task, Scratch& scratch)
      : tiling_(tiling), op_(tiling.op), at_(at), tile_(tiling.TileOf(task)) {
    // Staging may write a vector too many, and an odd run reads one number too many.
    const size_t numbers = tiling.weight_numbers() + tiling.staged_numbers() + kBlockChannels;
    const size_t spare_bytes = tiling.tile_rows * tiling.tile_columns * kBlockChannels;
    weights_ = reinterpret_cast<int16_t*>(scratch.Reserve(numbers * sizeof(int16_t) + spare_bytes));
    staged_ = weights_ + tiling.weight_numbers();
    spare_ = reinterpret_cast<uint8_t*>(weights_ + numbers);
    input_end_ =
        at.input + size_t{op_.batch} * op_.rows.input * op_.columns.input * op_.input_channels;
  }

  void Run() const {
    if (op_.depthwise == 0) StageInput(tiling_, tile_, at_.input, input_end_, staged_);
    for (size_t block = tile_.blocks.begin; block < tile_.blocks.end; ++block) {
      const size_t channel = block * kBlockChannels;
      const size_t count = std::min(op_.output_channels - channel, kBlockChannels);
      if (count > kLanes) {
        RunBlock<2>(channel, count);
      } else {
        RunBlock<1>(channel, count);
      }
    }
  }

 private:
  template <size_t kVectors>
  void RunBlock(size_t channel, size_t count) const {
    const uint8_t* panel = at_.weights + channel / model::kPanelChannels * op_.panel_bytes();
    const size_t lane = channel % model::kPanelChannels;
    StageWeights(tiling_, panel + sizeof(model::PanelHeader) + lane, weights_);

    const size_t pixel_bytes = op_.output_channels;
    const size_t row_bytes = op_.columns.output * pixel_bytes;
    const size_t row = tile_.item * op_.rows.output + tile_.rows.begin;
    uint8_t* output = at_.output + row * row_bytes + tile_.columns.begin * pixel_bytes + channel;
    BlockWork work{tiling_, staged_,     weights_, tile_.rows.size(), tile_.columns.size(),
                   output,  pixel_bytes, row_bytes};
    // Whole vectors would spill into the next pixel.
    const bool ragged = count != kVectors * kLanes;
    if (ragged) {
      work.output = spare_;
      work.pixel_bytes = kBlockChannels;
      work.row_bytes = work.columns * kBlockChannels;
    }
    if (op_.depthwise != 0) {
      StagePairs<kVectors>(tiling_, tile_, at_.input + channel, input_end_, staged_);
      ConvolveBlock<true, kVectors>(work, panel, lane);
    } else {
      ConvolveBlock<false, kVectors>(work, panel, lane);
    }
    const uint8_t* result = spare_;
    for (size_t y = 0; ragged && y < work.rows; ++y) {
      for (size_t x = 0, columns = work.columns; x < columns; ++x, result += kBlockChannels) {
        CopyBytes(output + y * row_bytes + x * pixel_bytes, result, count);
      }
    }
  }

  const Tiling& tiling_;
  const model::Convolution& op_;
  const Operands& at_;
  Tile tile_;
  const uint8_t* input_end_;
  int16_t* weights_;
  int16_t* staged_;
  uint8_t* spare_;
};

inline void Run(const model::Convolution& op, const Operands& at, ThreadPool& pool) {
  const std::optional<Tiling> tiling = PlanTiling(op, kBlockChannels, pool);
  if (!tiling) return RunReference(op, at);
  pool.Run(tiling->tasks(), tiling->threads, [&](size_t task, Scratch& scratch) {
    ConvolutionTask(*tiling, at, task, scratch).Run();
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
