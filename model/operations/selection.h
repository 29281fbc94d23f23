// Picking elements by a condition, by indices or by their rank.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// Takes each element from the first input where its byte in the weights is not 0, and otherwise
// from the second. Here the weights are usually a computed tensor.
struct Choose {
  static constexpr NamedOpcode kOpcode{0xC6, "SELECT"};

  uint32_t count = 1;
  NumberType type = NumberType::kInt8;
  Spread first;
  Spread second;
  Spread condition;
};

inline void CheckFields(const Choose& op, Rules& rules) {
  rules.Check(op.type);
  for (const Spread spread : {op.first, op.second, op.condition}) {
    rules.Check(spread, rules.Elements({op.count}));
  }
}

inline Spans OperandSpans(const Choose& op) {
  const uint64_t width = WidthOf(op.type);
  return {op.first.period * width, op.second.period * width, op.condition.period, op.count * width};
}

inline Workload WorkOf(const Choose& op) { return Elementwise(op.count, WidthOf(op.type)); }

// Copies runs of bytes from [batch][outer][sizes...][run] to [batch][outer][count][run]. The second
// input says which: it is [batch][count][rank] indices, of int16, int32 or int64.
struct IndexedCopy {
  static constexpr NamedOpcode kOpcode{0xC2, "GATHER"};

  uint32_t batch = 1;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t run = 1;
  NumberType index_type = NumberType::kInt32;
  uint32_t rank = 1;
  std::array<uint32_t, 8> sizes{1, 1, 1, 1, 1, 1, 1, 1};  // 1 from `rank` on

  constexpr uint64_t choices() const {
    uint64_t product = 1;
    for (const uint32_t size : sizes) product *= size;
    return product;
  }
};

inline void CheckFields(const IndexedCopy& op, Rules& rules) {
  rules.Check(op.index_type);
  rules.Require(op.index_type >= NumberType::kInt16 && op.index_type <= NumberType::kInt64,
                "the indices are not int16, int32 or int64");
  rules.Require(op.rank >= 1 && op.rank <= op.sizes.size(), "an index has no axes, or more than 8");
  uint64_t bytes = rules.Elements({op.batch, op.outer, op.run});
  rules.Elements({bytes, op.count});
  rules.Elements({op.batch, op.count, op.rank});
  for (size_t axis = 0; axis < op.sizes.size(); ++axis) {
    bytes = rules.Elements({bytes, op.sizes[axis]});
    rules.Require(axis < op.rank || op.sizes[axis] == 1, "an axis has no index");
  }
}

inline Spans OperandSpans(const IndexedCopy& op) {
  const uint64_t bytes = uint64_t{op.batch} * op.outer * op.run;
  return {bytes * op.choices(), WidthOf(op.index_type) * op.batch * op.count * op.rank, 0,
          bytes * op.count};
}

inline Workload WorkOf(const IndexedCopy& op) {
  const Shape shape{op.batch, op.outer, op.count, op.run};
  return {.kind = WorkKind::kDataMovement, .input_shape = shape, .output_shape = shape};
}

// The int32 positions of the `count` highest numbers of each row, from the highest down. Of equal
// numbers the earlier comes first, and NaN is below all others.
struct TopPositions {
  static constexpr NamedOpcode kOpcode{0xC4, "TOP_K"};

  NumberType type = NumberType::kInt8;
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t count = 1;
};

inline void CheckFields(const TopPositions& op, Rules& rules) {
  rules.Check(op.type);
  rules.Elements({op.rows, op.depth});
  rules.Require(op.count >= 1 && op.count <= op.depth,
                "it asks for no numbers, or more than a row has");
}

inline Spans OperandSpans(const TopPositions& op) {
  return {WidthOf(op.type) * op.rows * op.depth, 0, 0,
          WidthOf(NumberType::kInt32) * op.rows * op.count};
}

inline Workload WorkOf(const TopPositions& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {.width = op.rows, .channels = op.depth},
          .output_shape = {.width = op.rows, .channels = op.count},
          .passes = static_cast<uint32_t>(WidthOf(op.type) * std::bit_width(op.count))};
}

}  // namespace trinity::model
