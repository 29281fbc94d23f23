// Convolutions with weights of 16 bits, in the tiles that tiling.h describes.
//
// Two products of 16 bits already fill a sum of 32. So each weight is staged as a high and a low
// byte, which take the places of the inner loop's two vectors, and a block is one vector of
// channels. Every so many products, both sums are carried into totals of 64 bits.
#if defined(TRINITY_INT16_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_INT16_CONVOLUTION_INL_H
#undef TRINITY_INT16_CONVOLUTION_INL_H
#else
#define TRINITY_INT16_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/wide_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class Int16ConvolutionTask {
 public:
  Int16ConvolutionTask(const model::Int16Convolution& op, const Tiling& tiling, const Operands& at,
                       size_t task, Scratch& scratch)
      : op_(op),
        tiling_(tiling),
        shape_(tiling.op),
        at_(at),
        tile_(tiling.TileOf(task)),
        input_end_(at.input + OperandSpans(op)[model::kInput]),
        runs_(tiling.ListRuns(scratch)),
        runs_per_stretch_(std::max<size_t>(kStretchPairs / tiling.run_steps, 1)),
        weights_(scratch.Take<int16_t>(2 * tiling.weight_numbers())),
        // An odd run reads one number too many.
        staged_(scratch.Take<int16_t>(tiling.staged_numbers() + 1)) {}

  void Run() const {
    if (op_.depthwise == 0) StageRows();
    for (size_t block = tile_.blocks.begin; block < tile_.blocks.end; ++block) {
      const size_t channel = block * kLanes;
      const size_t lane = channel % model::kPanelChannels;
      const uint8_t* panel = at_.weights + channel / model::kPanelChannels * op_.panel_bytes();
      StageHalves(panel + sizeof(model::WidePanelHeader) + lane * sizeof(int16_t));
      const WideRescaler rescale(LoadAt<model::WidePanelHeader>(panel, 0), lane);
      if (op_.depthwise == 0) {
        Convolve<false>(channel, rescale);
      } else {
        StageChannelPairs(channel);
        Convolve<true>(channel, rescale);
      }
    }
  }

 private:
  // A product is at most 2^15 * 2^7, so the sum of this many pairs of them fits.
  static constexpr size_t kStretchPairs = 255;
  static constexpr size_t kShortBytes = kLanes * sizeof(int16_t);

  // kLanes numbers, each in the lower half of a lane.
  HWY_INLINE static I32 Spaced(const uint8_t* stored) {
    const hn::Rebind<uint16_t, decltype(kI32)> shorts;
    return hn::PromoteTo(kI32, hn::BitCast(shorts, hn::LoadU(kHalfU8, stored)));
  }

  HWY_INLINE static I16 Paired(I32 first, I32 second) {
    return hn::BitCast(kI16, hn::Or(first, hn::ShiftLeft<16>(second)));
  }

  // Each weight is 256 * high + low, with both from -128 to 128.
  HWY_NOINLINE void StageHalves(const uint8_t* row) const {
    constexpr size_t kRowBytes = model::kPanelChannels * sizeof(int16_t);
    const size_t length = tiling_.run_length;
    int16_t* staged = weights_;
    for (size_t run = runs_.size(); run > 0; --run, row += length * kRowBytes) {
      for (size_t k = 0; k < length; k += 2, staged += 2 * kBlockChannels) {
        const I32 second = k + 1 < length ? Spaced(row + (k + 1) * kRowBytes) : hn::Zero(kI32);
        const I16 whole = Paired(Spaced(row + k * kRowBytes), second);
        const I16 low = hn::ShiftRight<8>(hn::ShiftLeft<8>(whole));
        hn::Store(hn::Sub(hn::ShiftRight<8>(whole), hn::ShiftRight<15>(low)), kI16, staged);
        hn::Store(low, kI16, staged + kBlockChannels);
      }
    }
  }

  // The input row that a staged row holds, or null for padding.
  const uint8_t* InputRow(size_t staged_row) const {
    const int64_t row = tiling_.SourceRow(tile_, staged_row);
    if (!shape_.rows.Inside(row)) return nullptr;
    return at_.input + (tile_.item * shape_.rows.input + row) * shape_.columns.input *
                           shape_.input_channels * sizeof(int16_t);
  }

  int64_t FirstColumn() const {
    return shape_.columns.Source(static_cast<int64_t>(tile_.columns.begin), 0);
  }

  void StageRows() const {
    const size_t channels = shape_.input_channels;
    const size_t pixel_bytes = channels * sizeof(int16_t);
    const StagedArea area(tiling_, tile_);
    for (size_t y = 0; y < area.rows(); ++y) {
      const StagedRow row = area.Row(y);
      int16_t* staged = staged_ + y * tiling_.pitch;
      std::fill(staged, staged + row.inside.begin * channels, 0);
      std::memcpy(staged + row.inside.begin * channels, at_.input + row.first_pixel * pixel_bytes,
                  row.inside.size() * pixel_bytes);
      std::fill(staged + row.inside.end * channels, staged + area.columns() * channels, 0);
    }
  }

  HWY_NOINLINE void StageChannelPairs(size_t channel) const {
    Reader<kShortBytes> reader(input_end_);
    const model::Slide slide = shape_.columns;
    const size_t pixel_bytes = shape_.input_channels * sizeof(int16_t);
    const size_t places = tiling_.StagedColumns(tile_.columns.size());
    const auto step = static_cast<int64_t>(tiling_.column_step);
    for (size_t i = 0, rows = tiling_.StagedRows(tile_.rows.size()); i < rows; ++i) {
      int16_t* staged = staged_ + i * tiling_.pitch;
      const uint8_t* row = InputRow(i);
      const auto pixel = [&](int64_t column) TRINITY_INLINE {
        if (row == nullptr || !slide.Inside(column)) return hn::Zero(kI32);
        return Spaced(reader.At(row + column * pixel_bytes + channel * sizeof(int16_t)));
      };
      int64_t column = FirstColumn();
      for (size_t place = 0; place < places; ++place, column += step) {
        const I32 first = pixel(column);
        hn::Store(Paired(first, pixel(column + slide.dilation)), kI16,
                  staged + place * kBlockChannels);
      }
    }
  }

  // How far the inner loop has come through a window.
  struct Progress {
    const int16_t* weights;
    const size_t* run;
    size_t pairs = 0;  // of that run
  };

  // Sums the next stretch, which is part of a long run or as many short ones as fit. If any branch
  // comes between the loop and the stores, GCC 12 keeps the sums on the stack.
  template <bool kDepthwise, size_t kSums>
  HWY_NOINLINE void SumStretch(const int16_t* window, Progress& progress,
                               I32 (&results)[kSums]) const {
    const size_t pair_step = kDepthwise ? tiling_.step_numbers : 2;
    auto [weights, run, done] = progress;
    const size_t runs = std::min<size_t>(runs_per_stretch_, runs_end() - run);
    const size_t pairs = std::min(tiling_.run_steps - done, kStretchPairs);
    const size_t* end = run + runs;
    const int16_t* next = weights + runs * pairs * 2 * kBlockChannels;
    progress =
        done + pairs == tiling_.run_steps ? Progress{next, end} : Progress{next, run, done + pairs};

    window += done * pair_step;
    I32 sums[kSums];
    Unrolled<kSums>([&](auto i) TRINITY_INLINE { sums[i] = hn::Zero(kI32); });
    do {
      weights = Accumulate<kDepthwise, 2, 0>(sums, window + *run, tiling_.pixel_step, pair_step,
                                             weights, pairs);
    } while (++run != end);
    Unrolled<kSums>([&](auto i) TRINITY_INLINE { results[i] = sums[i]; });
  }

  const size_t* runs_end() const { return runs_.data() + runs_.size(); }

  template <bool kDepthwise>
  HWY_NOINLINE void Convolve(size_t channel, const WideRescaler& given) const {
    // In locals, which the stores of bytes cannot change.
    const WideRescaler rescale = given;
    const WideEncoder encode(op_.output());
    const size_t room = op_.output_channels - channel;
    const size_t pixel_bytes = op_.output_channels * sizeof(int16_t);
    for (size_t y = 0; y < tile_.rows.size(); ++y) {
      const int16_t* input = staged_ + y * tiling_.row_step;
      const size_t line = tile_.item * shape_.rows.output + tile_.rows.begin + y;
      uint8_t* output = at_.output + channel * sizeof(int16_t) +
                        (line * shape_.columns.output + tile_.columns.begin) * pixel_bytes;
      InGroups<2>(tile_.columns.size(), [&](auto pixels, size_t x) TRINITY_INLINE {
        I32 sums[pixels * 2];
        I64 carried[pixels][2];
        Progress progress{weights_, runs_.data()};
        for (bool is_first = true;; is_first = false) {
          SumStretch<kDepthwise>(input + x * tiling_.pixel_step, progress, sums);
          const auto totals = [&](size_t i) TRINITY_INLINE {
            using Totals = WideRescaler::Totals;
            const Totals before = is_first ? rescale.start() : Totals{carried[i][0], carried[i][1]};
            return rescale.Add(rescale.Add(before, sums[2 * i], 8), sums[2 * i + 1], 0);
          };
          if (progress.run == runs_end()) {
            return Unrolled<pixels>([&](auto i) TRINITY_INLINE {
              encode.Store(rescale.Finish(totals(i)), room, output + (x + i) * pixel_bytes);
            });
          }
          for (size_t i = 0; i < pixels; ++i) {
            const auto both = totals(i);
            carried[i][0] = both.even;
            carried[i][1] = both.odd;
          }
        }
      });
    }
  }

  const model::Int16Convolution& op_;
  const Tiling& tiling_;
  const model::Convolution& shape_;
  const Operands& at_;
  Tile tile_;
  const uint8_t* input_end_;
  std::span<const size_t> runs_;
  size_t runs_per_stretch_;
  int16_t* weights_;
  int16_t* staged_;
};

inline void Run(const model::Int16Convolution& op, const Operands& at, ThreadPool& pool) {
  const std::optional<Tiling> tiling = PlanTiling(op.geometry(), PairForm(kLanes), pool);
  if (!tiling) return reference::Run(op, at);
  pool.Run(tiling->tasks(), tiling->threads, [&](size_t task, Scratch& scratch) {
    Int16ConvolutionTask(op, *tiling, at, task, scratch).Run();
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
