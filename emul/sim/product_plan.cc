#include "emul/sim/product_plan.h"

#include "emul/sim/thread_pool.h"

namespace trinity::sim {

ProductTask ProductPlan::TaskOf(size_t index) const {
  const size_t part = index % block_parts;
  const size_t tile = index / block_parts;
  const size_t first_row = tile % row_tiles * tile_rows;
  return {tile / row_tiles,
          {first_row, std::min(first_row + tile_rows, shape.rows)},
          {part * shape.blocks / block_parts, (part + 1) * shape.blocks / block_parts}};
}

int64_t ReachOf(model::WideCoding coding) {
  return std::max(int64_t{coding.zero_point} - coding.lowest(),
                  int64_t{coding.highest()} - coding.zero_point);
}

std::optional<ProductPlan> PlanProduct(const ProductShape& shape, const ThreadPool& pool) {
  constexpr size_t kMostStaged = 1 << 18;
  // A tile has rows enough to repay the staging of its columns, in the inner loop's groups of six.
  constexpr size_t kMostRows = 216;
  constexpr size_t kFewestRowsToShare = 48;
  if (shape.depth > kMostStaged) return std::nullopt;
  const uint64_t cycles = shape.batch * (shape.rows + 4) * shape.blocks * (shape.depth / 2 + 16);
  ProductPlan plan{
      .shape = shape, .threads = pool.ThreadsFor(cycles), .stretch_pairs = kMostStaged};

  size_t tiles = DivideRoundingUp(shape.rows, std::min(kMostStaged / shape.depth, kMostRows));
  if (shape.batch * tiles % plan.threads != 0 && shape.rows >= plan.threads * kFewestRowsToShare) {
    tiles = RoundUp(tiles, plan.threads);
  }
  plan.tile_rows = std::min<size_t>(RoundUp(DivideRoundingUp(shape.rows, tiles), 6), shape.rows);
  plan.row_tiles = DivideRoundingUp(shape.rows, plan.tile_rows);
  plan.block_parts =
      std::min<size_t>(DivideRoundingUp(plan.threads, shape.batch * plan.row_tiles), shape.blocks);

  if (shape.accumulator == model::Accumulator::k64Bits) {
    plan.splits_columns = shape.row_reach > UINT8_MAX && shape.column_reach > UINT8_MAX;
    const int64_t column_reach = plan.splits_columns ? UINT8_MAX : shape.column_reach;
    plan.stretch_pairs = INT32_MAX / (2 * shape.row_reach * column_reach);
  }
  return plan;
}

}  // namespace trinity::sim
