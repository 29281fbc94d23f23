// Convolutions of every kind, computed directly.
#if defined(TRINITY_CONVOLUTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_CONVOLUTION_INL_H
#undef TRINITY_CONVOLUTION_INL_H
#else
#define TRINITY_CONVOLUTION_INL_H
#endif

#include "emul/sim/vector/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class ConvolutionTask {
 public:
  ConvolutionTask(const ConvolutionJob& job, const Tiling& tiling, size_t task, Scratch& scratch)
      : job_(job), tiling_(tiling), op_(tiling.op), at_(job.at), tile_(tiling.TileOf(task)) {
    // Staging may write a vector too many, and an odd run reads one number too many.
    const size_t numbers = tiling.weight_numbers() + tiling.staged_numbers() + kBlockChannels;
    const size_t spare_bytes = tiling.tile_rows * tiling.tile_columns * kBlockChannels;
    weights_ = reinterpret_cast<int16_t*>(scratch.Reserve(numbers * sizeof(int16_t) + spare_bytes));
    staged_ = weights_ + tiling.weight_numbers();
    spare_ = reinterpret_cast<uint8_t*>(weights_ + numbers);
  }

  void Run() const {
    if (op_.depthwise == 0) StageInput(tiling_, tile_, at_.input, staged_);
    for (size_t index = tile_.blocks.begin; index < tile_.blocks.end; ++index) {
      const Block block(op_, at_.weights, index);
      StageWeights(block.weights(), job_.WeightDecoder(block.first_channel),
                   tiling_.run_offsets.size(), tiling_.run_length, weights_);
      const Patch target = Patch::Of(op_, at_.output, tile_, block.first_channel);
#if HWY_TARGET == HWY_AVX2
      if (job_.loop == InnerLoop::kVnni) {
        if (op_.depthwise != 0)
          StagePairs<2>(tiling_, tile_, at_.input, block.first_channel, staged_);
        vnni::Convolve(tiling_, staged_, weights_,
                       {target, block.channels, block.panel, op_.output});
        continue;
      }
#endif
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
    WithFinisher(block, op_.output, [&](const auto& finish) {
      if (op_.depthwise != 0) return Convolve<true, kVectors>(patch, finish);
      Convolve<false, kVectors>(patch, finish);
    });
    if (ragged) CopyPatch(target, patch, block.channels);
  }

  template <bool kDepthwise, size_t kVectors, class Finish>
  HWY_NOINLINE void Convolve(const Patch patch, const Finish& finish) const {
    // In locals, which the stores of bytes cannot change.
    const size_t* runs = tiling_.run_offsets.data();
    const size_t* runs_end = runs + tiling_.run_offsets.size();
    const size_t run_pairs = tiling_.run_pairs;
    const size_t pixel_step = tiling_.pixel_step;
    const size_t pair_step = kDepthwise ? tiling_.pair_step : 2;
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
  int16_t* weights_;
  int16_t* staged_;
  uint8_t* spare_;
};

// Returns false, having done nothing, if no tiling suits the convolution.
inline bool RunInTiles(const ConvolutionJob& job, ThreadPool& pool) {
  if (const std::optional<Tiling> quads = PlanQuads(job.op, kBlockChannels, pool)) {
    pool.Run(quads->tasks(), quads->threads, [&](size_t task, Scratch& scratch) {
      WinogradTask(job, *quads, task, scratch).Run();
    });
    return true;
  }
  const std::optional<Tiling> tiling = PlanTiling(job.op, kBlockChannels, pool);
  if (!tiling) return false;
  pool.Run(tiling->tasks(), tiling->threads, [&](size_t task, Scratch& scratch) {
    ConvolutionTask(job, *tiling, task, scratch).Run();
  });
  return true;
}

inline void Run(const model::Convolution& op, const Operands& at, ThreadPool& pool,
                InnerLoop loop = InnerLoop::kOwn) {
  if (!RunInTiles({op, at, loop}, pool)) reference::Run(op, at);
}

// The zero points are gone once the weights are staged, so the inner loops are the same.
inline void Run(const model::ChannelConvolution& op, const Operands& at, ThreadPool& pool,
                InnerLoop loop = InnerLoop::kOwn) {
  if (!RunInTiles({op.base, at, loop, at.weights + op.zero_points_offset()}, pool)) {
    reference::Run(op, at);
  }
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
