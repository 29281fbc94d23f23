// How the vector kernels cut a WideConvolution or a MatrixProduct into tasks.
//
// Both are products of matrices: a row is an output pixel, and holds all that its window covers. A
// task stages a tile of rows as 16-bit numbers, and multiplies it by one block of columns at a
// time. The inner loop sums in 32 bits. Where 64 are needed, it takes the depth in stretches that
// cannot overflow, and the sums of each stretch are carried into 64-bit totals.
#pragma once

#include <optional>

#include "emul/sim/kernels.h"

namespace trinity::sim {

struct ProductShape {
  size_t batch;
  size_t rows;
  size_t depth;  // as staged
  size_t blocks;
  // The greatest magnitudes among the numbers of the rows and of the columns.
  int64_t row_reach;
  int64_t column_reach;
  model::Accumulator accumulator;
};

struct ProductTask {
  size_t item;
  Interval rows;
  Interval blocks;
};

struct ProductPlan {
  ProductShape shape;
  size_t threads;
  size_t row_tiles;
  size_t tile_rows;  // at most
  size_t block_parts;
  size_t stretch_pairs;
  // Whether even one product is so large that the columns' two bytes are taken separately.
  bool splits_columns;

  size_t tasks() const { return shape.batch * row_tiles * block_parts; }
  ProductTask TaskOf(size_t index) const;
};

// The greatest magnitude of a decoded number.
int64_t ReachOf(model::WideCoding coding);

// Gives nothing if a row is too long to stage.
std::optional<ProductPlan> PlanProduct(const ProductShape& shape, const ThreadPool& pool);

}  // namespace trinity::sim
