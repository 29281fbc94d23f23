// Runs a convolution of 8-bit numbers as the tasks of a tiling.
#pragma once

#include "emul/sim/thread_pool.h"
#include "emul/sim/tiling.h"

namespace trinity::sim {

// What the tasks of one convolution share.
struct ConvolutionJob {
  const model::Convolution& op;
  const Tiling& tiling;
  const Operands& at;
  const uint8_t* zero_points;  // of the weights; null unless each channel has its own
};

using TilingPlanner = std::optional<Tiling> (*)(const model::Convolution& op, const TileForm& form,
                                                const ThreadPool& pool);
using TileRunner = void (*)(const ConvolutionJob& job, size_t task, Scratch& scratch);

// Null unless the operation is a Convolution or a ChannelConvolution, and `plan` can tile it.
Kernel PlanInTiles(const model::Operation& operation, const ThreadPool& pool, TilingPlanner plan,
                   const TileForm& form, TileRunner run);

}  // namespace trinity::sim
