#include "emul/sim/tiled_convolution.h"

namespace trinity::sim {

Kernel PlanInTiles(const model::Operation& operation, const ThreadPool& pool, TilingPlanner plan,
                   const TileForm& form, TileRunner run) {
  const auto* by_channel = std::get_if<model::ChannelConvolution>(&operation);
  const model::Convolution* op =
      by_channel != nullptr ? &by_channel->base : std::get_if<model::Convolution>(&operation);
  if (op == nullptr) return nullptr;
  const std::optional<Tiling> tiling = plan(*op, form, pool);
  if (!tiling) return nullptr;
  std::optional<size_t> zero_points;
  if (by_channel != nullptr) zero_points = by_channel->zero_points_offset();
  return [op = *op, tiling = *tiling, zero_points, run](const Operands& at, ThreadPool& threads) {
    const ConvolutionJob job{op, tiling, at, zero_points ? at.weights + *zero_points : nullptr};
    threads.Run(tiling.tasks(), tiling.threads,
                [&](size_t task, Scratch& scratch) { run(job, task, scratch); });
    return Status();
  };
}

}  // namespace trinity::sim
