// 3x3 convolutions by Winograd's minimal filtering, F(2x2, 3x3). A quad of 2x2 outputs takes 16
// multiplications for each pair of channels, and not 36: its 4x4 inputs and the weights are each
// transformed to 16 points, multiplied point by point, and the sums transformed back. With the
// weights' transform doubled, every step is in whole numbers and gives exactly 4 times the sum.
#if defined(TRINITY_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WINOGRAD_INL_H
#undef TRINITY_WINOGRAD_INL_H
#else
#define TRINITY_WINOGRAD_INL_H
#endif

#include "emul/sim/vector/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

constexpr size_t kPoints = 16;

// The three transforms along one axis.
HWY_INLINE std::array<I16, 4> TransformInputs(I16 a, I16 b, I16 c, I16 d) {
  return {hn::Sub(a, c), hn::Add(b, c), hn::Sub(c, b), hn::Sub(b, d)};
}

HWY_INLINE std::array<I16, 4> TransformWeights(I16 a, I16 b, I16 c) {
  const I16 ends = hn::Add(a, c);
  return {hn::Add(a, a), hn::Add(ends, b), hn::Sub(ends, b), hn::Add(c, c)};
}

HWY_INLINE std::array<I32, 2> TransformSums(I32 a, I32 b, I32 c, I32 d) {
  return {hn::Add(hn::Add(a, b), c), hn::Sub(hn::Sub(b, c), d)};
}

class WinogradTask {
 public:
  WinogradTask(const ConvolutionJob& job, size_t task, Scratch& scratch)
      : job_(job),
        op_(job.op),
        quads_(job.tiling),
        at_(job.at),
        tile_(quads_.TileOf(task)),
        count_(tile_.rows.size() * tile_.columns.size()),
        point_step_(RoundUp(op_.input_channels, kBlockChannels)),
        // The extra lines keep neighbouring quads, and points, out of each other's cache sets.
        quad_step_(kPoints * point_step_ + 2 * kBlockChannels),
        weights_step_((op_.input_channels + 2) * kBlockChannels) {
    taps_ = scratch.Take<int16_t>(9 * op_.input_channels * kBlockChannels);
    weights_ = scratch.Take<int16_t>(kPoints * weights_step_);
    points_ = scratch.Take<int16_t>(count_ * quad_step_);
    staged_ = scratch.Take<int16_t>(quads_.staged_numbers() + kBlockChannels);
    spare_ = scratch.Take<uint8_t>(4 * count_ * kBlockChannels);
  }

  void Run() const {
    StageInput(quads_, tile_, at_.input, staged_);
    MakePoints();
    const auto pixels = [](Interval quads, size_t size) {
      return Interval{2 * quads.begin, std::min(2 * quads.end, size)};
    };
    const Tile tile{tile_.item, pixels(tile_.rows, op_.rows.output),
                    pixels(tile_.columns, op_.columns.output)};
    for (size_t index = tile_.blocks.begin; index < tile_.blocks.end; ++index) {
      const Block block(job_, index);
      MakeWeights(block);
      const Patch target = Patch::Of(op_, at_.output, tile, block.first_channel);
      if (block.channels > kLanes) {
        RunBlock<2>(block, target);
      } else {
        RunBlock<1>(block, target);
      }
    }
  }

 private:
  HWY_NOINLINE void MakePoints() const {
    const size_t channels = op_.input_channels;
    const size_t pitch = quads_.pitch;
    const size_t point_step = point_step_;
    int16_t* points = points_;
    for (size_t y = 0; y < tile_.rows.size(); ++y) {
      for (size_t x = 0; x < tile_.columns.size(); ++x, points += quad_step_) {
        const int16_t* corner = staged_ + y * quads_.row_step + x * quads_.pixel_step;
        for (size_t c = 0; c < channels; c += kBlockChannels) {
          const auto row = [&](size_t i) TRINITY_INLINE {
            const auto at = [&](size_t j) {
              return hn::LoadU(kI16, corner + i * pitch + j * channels + c);
            };
            return TransformInputs(at(0), at(1), at(2), at(3));
          };
          const std::array rows{row(0), row(1), row(2), row(3)};
          Unrolled<4>([&](auto j) TRINITY_INLINE {
            const auto column = TransformInputs(rows[0][j], rows[1][j], rows[2][j], rows[3][j]);
            Unrolled<4>([&](auto i) TRINITY_INLINE {
              hn::Store(column[i], kI16, points + (4 * j + i) * point_step + c);
            });
          });
        }
      }
    }
  }

  HWY_NOINLINE void MakeWeights(const Block& block) const {
    StageWeights(block.weights, block.decode, 1, op_.depth(), taps_);
    const size_t step = op_.input_channels * kBlockChannels;
    const int16_t* taps = taps_;
    int16_t* weights = weights_;
    const size_t weights_step = weights_step_;
    for (size_t k = 0; k < step; k += kBlockChannels) {
      const auto row = [&](size_t i) TRINITY_INLINE {
        const auto at = [&](size_t j) { return hn::Load(kI16, taps + (3 * i + j) * step + k); };
        return TransformWeights(at(0), at(1), at(2));
      };
      const std::array rows{row(0), row(1), row(2)};
      Unrolled<4>([&](auto j) TRINITY_INLINE {
        const auto column = TransformWeights(rows[0][j], rows[1][j], rows[2][j]);
        Unrolled<4>([&](auto i) TRINITY_INLINE {
          hn::Store(column[i], kI16, weights + (4 * j + i) * weights_step + k);
        });
      });
    }
  }

  template <size_t kVectors>
  void RunBlock(const Block& block, const Patch& target) const {
    const bool ragged =
        block.channels != kVectors * kLanes || target.rows * target.columns != 4 * count_;
    const Patch patch =
        ragged ? SparePatch(spare_, 2 * tile_.rows.size(), 2 * tile_.columns.size()) : target;
    WithFinisher(block.scales, op_.output, [&](const auto& finish) {
      alignas(64) I32 products[8][kPoints][kVectors];
      InGroups<kVectors>(count_, [&](auto quads, size_t first) {
        Multiply<quads>(first, products);
        StoreQuads(products, first, quads, patch, finish);
      });
    });
    if (ragged) CopyPatch(target, patch, block.channels);
  }

  template <size_t kQuads, size_t kVectors>
  HWY_NOINLINE void Multiply(size_t first, I32 (*products)[kPoints][kVectors]) const {
    const size_t pairs = op_.input_channels / 2;
    const size_t quad_step = quad_step_;
    const size_t point_step = point_step_;
    const int16_t* points = points_ + first * quad_step;
    const int16_t* weights = weights_;
    for (size_t point = 0; point < kPoints;
         ++point, points += point_step, weights += weights_step_) {
      I32 sums[kQuads * kVectors];
      Unrolled<kQuads * kVectors>([&](auto i) TRINITY_INLINE { sums[i] = hn::Zero(kI32); });
      Accumulate<false, kVectors>(sums, points, quad_step, 2, weights, pairs);
      Unrolled<kQuads * kVectors>(
          [&](auto i) TRINITY_INLINE { products[i / kVectors][point][i % kVectors] = sums[i]; });
    }
  }

  template <size_t kVectors, class Finish>
  HWY_NOINLINE static void StoreQuads(I32 (*products)[kPoints][kVectors], size_t first,
                                      size_t count, const Patch patch, const Finish& finish) {
    size_t y = 2 * first / patch.columns * 2;
    size_t x = 2 * first % patch.columns;
    for (size_t quad = 0; quad < count; ++quad) {
      I32 sums[2][2 * kVectors];
      Unrolled<kVectors>([&](auto v) TRINITY_INLINE {
        const auto column = [&](size_t j) TRINITY_INLINE {
          const auto* p = products[quad] + 4 * j;
          return TransformSums(p[0][v], p[1][v], p[2][v], p[3][v]);
        };
        const std::array columns{column(0), column(1), column(2), column(3)};
        Unrolled<2>([&](auto i) TRINITY_INLINE {
          const auto row =
              TransformSums(columns[0][i], columns[1][i], columns[2][i], columns[3][i]);
          sums[i][v] = hn::Add(hn::ShiftRight<2>(row[0]), finish.bias[v]);
          sums[i][kVectors + v] = hn::Add(hn::ShiftRight<2>(row[1]), finish.bias[v]);
        });
      });
      uint8_t* output = patch.At(y, x);
      StoreSums<kVectors>(sums[0], finish, output, patch.pixel_bytes);
      StoreSums<kVectors>(sums[1], finish, output + patch.row_bytes, patch.pixel_bytes);
      x += 2;
      if (x == patch.columns) {
        x = 0;
        y += 2;
      }
    }
  }

  const ConvolutionJob& job_;
  const model::Convolution& op_;
  const Tiling& quads_;
  const Operands& at_;
  Tile tile_;  // in quads
  size_t count_;
  size_t point_step_;
  size_t quad_step_;
  size_t weights_step_;  // from one point to the next
  int16_t* taps_;
  int16_t* weights_;  // [point][pair of input channels][output channel]
  int16_t* points_;   // [quad][point][input channel]
  int16_t* staged_;
  uint8_t* spare_;
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
