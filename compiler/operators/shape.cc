// Operators whose results are known before the run, so that no instruction computes them.
#include <cmath>

#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"

namespace trinity::model {
namespace {

// `make` gives the numbers. It is called only if the budget for constants has room for them.
template <class Make>
Result<Plan> KnownLater(const Operator& op, Dims shape, Make make) {
  const Form output = TRY(op.Output());
  if (!IsPlainNumber(output)) return LacksType(output);
  auto contents = [output, make = std::move(make)] {
    const auto numbers = make();
    Bytes bytes(numbers.size() * SizeOf(output.type));
    WithNumberType(output.number_type(), [&]<class T>(T) {
      for (size_t i = 0; i < numbers.size(); ++i) {
        const auto stored = static_cast<T>(numbers[i]);
        std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
      }
    });
    return bytes;
  };
  return Plan{.shapes = {std::move(shape)}, .contents = std::move(contents)};
}

// For a few numbers.
Result<Plan> Known(const Operator& op, Dims shape, const Dims& numbers) {
  return KnownLater(op, std::move(shape), [numbers] { return numbers; });
}

Result<Plan> PlanShape(const Operator& op) {
  const Dims& shape = TRY(op.Operand(0))->shape;
  return Known(op, {std::ssize(shape)}, shape);
}

Result<Plan> PlanRank(const Operator& op) {
  const int64_t rank = std::ssize(TRY(op.Operand(0))->shape);
  return Known(op, {}, Dims{rank});
}

Result<Plan> PlanBroadcastShapes(const Operator& op) {
  const Dims first = TRY(op.Integers(0));
  const Dims shape = TRY(BroadcastShape(first, TRY(op.Integers(1))));
  if (shape.size() > kMaxRank) return Unfit("a tensor has a rank above {}", kMaxRank);
  return Known(op, {std::ssize(shape)}, shape);
}

// The reference adds the step again and again, so floats gather its roundings.
template <class T>
Result<Plan> RangeOf(const Operator& op, T first, T limit, T step) {
  constexpr int64_t kMostSteps = 1 << 20;
  const auto distance =
      static_cast<std::conditional_t<std::is_integral_v<T>, double, T>>(limit - first);
  const double count = step != 0 ? std::ceil(distance / static_cast<decltype(distance)>(step)) : -1;
  if (!(count >= 0 && count <= kMostSteps)) {
    return Unfit("it does not get from {} to {} in up to {} steps of {}", first, limit, kMostSteps,
                 step);
  }
  return KnownLater(op, {static_cast<int64_t>(count)}, [=] {
    std::vector<T> numbers(static_cast<size_t>(count));
    for (T next = first; T & number : numbers) number = std::exchange(next, next + step);
    return numbers;
  });
}

Result<Plan> PlanRange(const Operator& op) {
  std::array<const Tensor*, 3> operands{};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (TRY(op.MovedInput(i)).elements() != 1) return Unfit("input {} is not a scalar", i);
    operands[i] = TRY(op.Constant(i));
  }
  const Form output = TRY(op.Output());
  if (!IsPlainNumber(output)) return LacksType(output);
  const auto [first, limit, step] = operands;
  if (output.is_float()) {
    return RangeOf(op, Load<float>(first->data), Load<float>(limit->data), Load<float>(step->data));
  }
  for (const Tensor* operand : operands) {
    if (!std::in_range<int32_t>(operand->integer(0))) return Unfit("it counts beyond 32 bits");
  }
  return RangeOf(op, first->integer(0), limit->integer(0), step->integer(0));
}

// An einsum works out its shapes with this.
Result<Plan> PlanSegmentProduct(const Operator& op) {
  constexpr int64_t kMostSegments = 1 << 16;
  const Form input = TRY(op.MovedInput());
  TRY(RequireRank(input, 1));
  if (input.type != ElementType::kInt32) return LacksType(input);
  const Dims factors = TRY(op.Integers(0));
  const Dims segments = TRY(op.Integers(1));
  const int64_t count = TRY(op.Integer(2));
  if (segments.size() != factors.size() || count < 0 || count > kMostSegments ||
      std::ranges::any_of(segments, [&](int64_t segment) { return segment >= count; })) {
    return Unfit("its segments do not suit its input");
  }
  return KnownLater(op, {count}, [=] {
    Dims products(count, 1);
    for (size_t i = 0; i < factors.size(); ++i) {
      if (segments[i] < 0) continue;
      products[segments[i]] = static_cast<int32_t>(products[segments[i]] * factors[i]);
    }
    return products;
  });
}

}  // namespace

Definitions ShapeDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kShape, "SHAPE", PlanShape},
      Definition{kRank, "RANK", PlanRank},
      Definition{kBroadcastArgs, "BROADCAST_ARGS", PlanBroadcastShapes, 2},
      Definition{kRange, "RANGE", PlanRange, 3},
      Definition{kUnsortedSegmentProd, "UNSORTED_SEGMENT_PROD", PlanSegmentProduct, 3},
  };
  return kDefinitions;
}

}  // namespace trinity::model
