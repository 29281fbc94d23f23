// Pools, reductions and resizing of numbers of any width.
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

using model::WideReduce;

// One line of a reduction's input.
struct Line {
  const WideReduce& op;
  const uint8_t* input;
  size_t first;

  template <class Number>
  Number At(size_t i) const {
    return LoadNumber<Number>(op.input.type, input, first + i * op.inner);
  }
};

int32_t ReduceScaled(const Line& line) {
  const WideReduce& op = line.op;
  const bool sums = op.kind == WideReduce::Kind::kScaledSum;
  int64_t total = line.At<int64_t>(0) - op.input.zero_point;
  for (size_t i = 1; i < op.count; ++i) {
    const int64_t value = line.At<int64_t>(i) - op.input.zero_point;
    total = sums ? total + value : RescaleWide(total * value, op.scale);
  }
  return sums ? RescaleSum(total, op.scale, op.accumulator) : RescaleWide(total, op.scale);
}

template <class Number>
size_t ExtremePosition(const Line& line, bool highest) {
  auto best = line.At<Number>(0);
  size_t position = 0;
  for (size_t i = 1; i < line.op.count; ++i) {
    const auto value = line.At<Number>(i);
    if (highest ? value > best : value < best) {
      best = value;
      position = i;
    }
  }
  return position;
}

// `Total` is the type in which sums and products of `Number` wrap.
template <class Number, class Total>
void ReducePlain(const Line& line, uint8_t* output, size_t place) {
  using enum WideReduce::Kind;
  const WideReduce& op = line.op;
  const model::NumberType type = op.output.coding.type;
  if (op.kind >= kMaximum) {
    const size_t position =
        ExtremePosition<Number>(line, op.kind == kMaximum || op.kind == kArgMax);
    if (op.kind >= kArgMax) return StoreNumber<int64_t>(type, output, place, position);
    return StoreNumber(type, output, place, line.At<Number>(position));
  }
  Total total = op.kind == kProduct ? 1 : 0;
  for (size_t i = 0; i < op.count; ++i) {
    const auto value = static_cast<Total>(line.At<Number>(i));
    total = op.kind == kProduct ? total * value : total + value;
  }
  const auto divisor = static_cast<Number>(op.kind == kMean ? op.count : 1);
  StoreNumber(type, output, place, static_cast<Number>(total) / divisor);
}

template <class Number, class Total>
void SumAlong(const model::RunningSum& op, const Operands& at, size_t first) {
  Total total = 0;
  for (size_t i = 0; i < op.count; ++i) {
    const size_t place = first + (op.backwards != 0 ? op.count - 1 - i : i) * op.inner;
    const Total before = total;
    total += static_cast<Total>(LoadNumber<Number>(op.type, at.input, place));
    StoreNumber(op.type, at.output, place, static_cast<Number>(op.exclusive != 0 ? before : total));
  }
}

// Where the `line`th line of [outer][count][inner] starts.
template <class Op>
size_t StartOfLine(const Op& op, size_t line) {
  return line / op.inner * op.count * op.inner + line % op.inner;
}

}  // namespace

void Run(const model::RunningSum& op, const Operands& at) {
  for (size_t line = 0; line < size_t{op.outer} * op.inner; ++line) {
    if (op.type == model::NumberType::kFloat32) {
      SumAlong<float, float>(op, at, StartOfLine(op, line));
    } else {
      SumAlong<int64_t, uint64_t>(op, at, StartOfLine(op, line));
    }
  }
}

void Run(const WideReduce& op, const Operands& at) {
  for (size_t place = 0; place < size_t{op.outer} * op.inner; ++place) {
    const Line line{op, at.input, StartOfLine(op, place)};
    if (op.kind >= WideReduce::Kind::kScaledSum) {
      StoreEncoded(op.output, at.output, place, ReduceScaled(line));
    } else if (op.input.type == model::NumberType::kFloat32) {
      ReducePlain<float, float>(line, at.output, place);
    } else {
      ReducePlain<int64_t, uint64_t>(line, at.output, place);
    }
  }
}

void Run(const model::WidePool& op, const Operands& at) {
  const size_t picture = size_t{op.rows.input} * op.columns.input;
  size_t next = 0;
  ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
    for (size_t c = 0; c < op.channels; ++c) {
      const int32_t result = PoolWindow(op, y, x, [&](size_t pixel) {
        return LoadAt<int16_t>(at.input, (item * picture + pixel) * op.channels + c);
      });
      StoreAt(at.output, next++, static_cast<int16_t>(op.output.Encode(result)));
    }
  });
}

float Blend(const std::array<float, 4>& corners, float row_fraction, float column_fraction) {
  const auto weighed = [&](size_t corner) {
    return corners[corner] * (corner % 2 == 0 ? 1 - row_fraction : row_fraction);
  };
  float sum = weighed(1) * (1 - column_fraction);
  sum = std::fma(weighed(0), 1 - column_fraction, sum);
  sum = std::fma(weighed(2), column_fraction, sum);
  return std::fma(weighed(3), column_fraction, sum);
}

void Run(const model::WideResize& op, const Operands& at) {
  using model::ResizeTap;
  size_t next = 0;
  ForEachBlend(op, at.weights, [&](const auto& corners, ResizeTap row, ResizeTap column) {
    if (op.type == model::NumberType::kFloat32) {
      const auto value = [&](size_t corner) { return LoadAt<float>(at.input, corners[corner]); };
      const float sum =
          Blend({value(0), value(1), value(2), value(3)}, row.fraction, column.fraction);
      return StoreAt(at.output, next++, Canonical(sum));
    }
    const auto value = [&](size_t corner) { return LoadAt<int16_t>(at.input, corners[corner]); };
    const auto mix = [](int64_t a, int64_t b, ResizeTap tap) {
      return a * 1024 + (b - a) * tap.fraction_1024ths();
    };
    const int64_t sum = mix(mix(value(0), value(2), column), mix(value(1), value(3), column), row);
    const int64_t half = sum > 0 ? 1 << 19 : -(1 << 19);
    StoreAt(at.output, next++, static_cast<int16_t>((sum + half) / (1 << 20)));
  });
}

}  // namespace trinity::sim::reference
