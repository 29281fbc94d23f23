// Elements of a buffer in some order.
#pragma once

#include "compiler/tensor.h"

namespace trinity::model {

// The strides and the offset count elements.
struct View {
  Dims shape;
  Dims strides;
  int64_t offset = 0;

  static View Dense(const Dims& shape);
  // A dense tensor of shape `from`, repeated as numpy's broadcasting does to fill the shape `to`.
  static View Broadcast(const Dims& from, const Dims& to);

  // Keeps `count` positions of an axis, from `first` in steps of `step`.
  View Sliced(size_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  // Axis i of the result is axis order[i] of this view.
  View Permuted(const Dims& order) const;
};

// Puts axes of size 1 in front.
Dims WithRank(Dims shape, size_t rank);

// The shape that both broadcast to.
Result<Dims> BroadcastShape(const Dims& first, const Dims& second);

}  // namespace trinity::model
