// Operations that choose among numbers, and compute none.
#include <bit>
#include <numeric>

#include "emul/sim/copy.h"
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

// Which run the `index`th index of the operand names.
Result<size_t> ChosenRun(const model::IndexedCopy& op, const uint8_t* indices, size_t index) {
  size_t run = 0;
  for (size_t axis = 0; axis < op.rank; ++axis) {
    const auto position = LoadNumber<int64_t>(op.index_type, indices, index * op.rank + axis);
    if (position < 0 || position >= op.sizes[axis]) {
      return Fail(EDOM, "the index {} is outside an axis of size {}", position, op.sizes[axis]);
    }
    run = run * op.sizes[axis] + position;
  }
  return run;
}

// An integer that sorts as the number does.
int64_t SortKey(model::NumberType type, const uint8_t* array, size_t index) {
  if (type != model::NumberType::kFloat32) return LoadNumber<int64_t>(type, array, index);
  const auto bits = LoadAt<int32_t>(array, index);
  const int64_t size = bits & INT32_MAX;
  if (std::isnan(std::bit_cast<float>(bits))) return INT64_MIN;
  return bits < 0 ? -size : size;
}

}  // namespace

void Run(const model::Choose& op, const Operands& at) {
  const size_t width = WidthOf(op.type);
  for (size_t i = 0; i < op.count; ++i) {
    const uint8_t* chosen = at.weights[op.condition.Source(i)] != 0
                                ? at.input + op.first.Source(i) * width
                                : at.second_input + op.second.Source(i) * width;
    CopyBytes(at.output + i * width, chosen, width);
  }
}

Status Run(const model::IndexedCopy& op, const Operands& at) {
  const size_t choices = op.choices();
  const size_t run = op.run;
  std::vector<uint32_t> chosen(op.count);
  uint8_t* output = at.output;
  for (size_t item = 0; item < op.batch; ++item) {
    for (size_t i = 0; i < op.count; ++i) {
      chosen[i] = TRY(ChosenRun(op, at.second_input, item * op.count + i));
    }
    for (size_t outer = 0; outer < op.outer; ++outer) {
      const uint8_t* runs = at.input + (item * op.outer + outer) * choices * run;
      for (const uint32_t choice : chosen) {
        CopyBytes(output, runs + choice * run, run);
        output += run;
      }
    }
  }
  return {};
}

void Run(const model::TopPositions& op, const Operands& at) {
  std::vector<int64_t> keys(op.depth);
  std::vector<int32_t> positions(op.depth);
  for (size_t row = 0; row < op.rows; ++row) {
    for (size_t i = 0; i < op.depth; ++i) keys[i] = SortKey(op.type, at.input, row * op.depth + i);
    std::iota(positions.begin(), positions.end(), 0);
    std::partial_sort(
        positions.begin(), positions.begin() + op.count, positions.end(),
        [&](int32_t a, int32_t b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
    for (size_t i = 0; i < op.count; ++i) StoreAt(at.output, row * op.count + i, positions[i]);
  }
}

}  // namespace trinity::sim::reference
