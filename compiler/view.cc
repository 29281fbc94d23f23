#include "compiler/view.h"

namespace trinity::model {

View View::Dense(const Dims& shape) {
  View view{shape, Dims(shape.size())};
  for (size_t i = 0; i < shape.size(); ++i) {
    view.strides[i] = Elements(std::span(shape).subspan(i + 1));
  }
  return view;
}

View View::Broadcast(const Dims& from, const Dims& to) {
  View view = Dense(WithRank(from, to.size()));
  for (size_t i = 0; i < to.size(); ++i) {
    if (view.shape[i] != to[i]) view = view.Sliced(i, 0, to[i], 0);
  }
  return view;
}

View View::Sliced(size_t axis, int64_t first, int64_t count, int64_t step) const {
  View view = *this;
  view.offset += first * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

View View::Permuted(const Dims& order) const {
  View view{.offset = offset};
  for (const int64_t axis : order) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

Dims WithRank(Dims shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Result<Dims> BroadcastShape(const Dims& first, const Dims& second) {
  const size_t rank = std::max(first.size(), second.size());
  Dims shape = WithRank(first, rank);
  const Dims other = WithRank(second, rank);
  for (size_t i = 0; i < rank; ++i) {
    if (shape[i] == 1) shape[i] = other[i];
    if (other[i] != shape[i] && other[i] != 1) {
      return Unfit("the shapes {} and {} do not broadcast", ShapeText(first), ShapeText(second));
    }
  }
  return shape;
}

}  // namespace trinity::model
