// Convolutions of every kind, by an instruction that adds two products of 16 bits to each lane. The
// zero points are gone once the operands are staged.
#if defined(TRINITY_PAIR_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_PAIR_CONVOLUTION_INL_H
#undef TRINITY_PAIR_CONVOLUTION_INL_H
#else
#define TRINITY_PAIR_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class PairTask {
 public:
  PairTask(const ConvolutionJob& job, size_t task, Scratch& scratch)
      : job_(job),
        tiling_(job.tiling),
        op_(tiling_.op),
        at_(job.at),
        tile_(tiling_.TileOf(task)),
        runs_(tiling_.ListRuns(scratch)),
        weights_(scratch.Take<int16_t>(tiling_.weight_numbers())),
        // Staging may write a vector too many, and an odd run reads one number too many.
        staged_(scratch.Take<int16_t>(tiling_.staged_numbers() + kBlockChannels)),
        spare_(scratch.Take<uint8_t>(tiling_.tile_rows * tiling_.tile_columns * kBlockChannels)) {}

  void Run() const {
    if (op_.depthwise == 0) StageInput(tiling_, tile_, at_.input, staged_);
    for (size_t index = tile_.blocks.begin; index < tile_.blocks.end; ++index) {
      const Block block(job_, index);
      StageWeights(block.weights, block.decode, runs_.size(), tiling_.run_length, weights_);
      const Patch target = Patch::Of(op_, at_.output, tile_, block.first_channel);
      if (block.channels > kLanes) {
        RunBlock<2>(block, target);
      } else {
        RunBlock<1>(block, target);
      }
    }
  }

 private:
  template <size_t kVectors>
  void RunBlock(const Block& block, const Patch& target) const {
    const bool ragged = block.channels != kVectors * kLanes;
    const Patch patch = ragged ? SparePatch(spare_, target.rows, target.columns) : target;
    if (op_.depthwise != 0) {
      StagePairs<kVectors>(tiling_, tile_, at_.input, block.first_channel, staged_);
    }
    WithFinisher(block.scales, op_.output, [&](const auto& finish) {
      if (op_.depthwise != 0) return Convolve<true, kVectors>(patch, finish);
      Convolve<false, kVectors>(patch, finish);
    });
    if (ragged) CopyPatch(target, patch, block.channels);
  }

  template <bool kDepthwise, size_t kVectors, class Finish>
  HWY_NOINLINE void Convolve(const Patch patch, const Finish& finish) const {
    // In locals, which the stores of bytes cannot change.
    const size_t* runs = runs_.data();
    const size_t* runs_end = runs + runs_.size();
    const size_t run_pairs = tiling_.run_steps;
    const size_t pixel_step = tiling_.pixel_step;
    const size_t pair_step = kDepthwise ? tiling_.step_numbers : 2;
    const int16_t* all_weights = weights_;
    for (size_t y = 0; y < patch.rows; ++y) {
      const int16_t* input = staged_ + y * tiling_.row_step;
      uint8_t* output = patch.start + y * patch.row_bytes;
      InGroups<kVectors>(patch.columns, [&](auto pixels, size_t x) TRINITY_INLINE {
        I32 sums[pixels * kVectors];
        Unrolled<pixels * kVectors>([&](auto i)
                                        TRINITY_INLINE { sums[i] = finish.bias[i % kVectors]; });
        const int16_t* weights = all_weights;
        const size_t* run = runs;
        do {
          weights = Accumulate<kDepthwise, kVectors>(sums, input + x * pixel_step + *run,
                                                     pixel_step, pair_step, weights, run_pairs);
        } while (++run != runs_end);
        StoreSums<kVectors>(sums, finish, output + x * patch.pixel_bytes, patch.pixel_bytes);
      });
    }
  }

  const ConvolutionJob& job_;
  const Tiling& tiling_;
  const model::Convolution& op_;
  const Operands& at_;
  Tile tile_;
  std::span<const size_t> runs_;
  int16_t* weights_;
  int16_t* staged_;
  uint8_t* spare_;
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
