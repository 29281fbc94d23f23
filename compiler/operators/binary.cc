// Operators on two tensors, element by element, with numpy's broadcasting.
#include <cmath>

#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"
#include "compiler/operators/weighted_sum.h"

namespace trinity::model {
namespace {

// The operands of such an operator. The output has its shape.
struct Pair {
  Form first;
  Form second;
  Form output;
};

Result<Pair> ReadPair(const Operator& op, bool gives_truth) {
  Pair pair;
  pair.first = TRY(op.Input(0));
  pair.second = TRY(op.Input(1));
  pair.output =
      TRY(gives_truth ? op.OutputLike({{}, ElementType::kBool}) : op.OutputLike(pair.first));
  TRY(RequireSameType(pair.first, pair.second));
  if (pair.first.is_quantized()) TRY(RequireQuantized(pair.second, "an input"));
  pair.output.shape = TRY(BroadcastShape(pair.first.shape, pair.second.shape));
  return pair;
}

Plan PlainPair(Opcode opcode, Pairing kind, const Pair& pair, Limits limits = {}) {
  auto emit = [=](Emitter& out) {
    return EmitPlain(out, opcode, kind, out.Input(0), out.Input(1), out.Output(), limits);
  };
  return {{pair.output.shape}, std::move(emit), Plan::Kind::kPointwise};
}

// `operation` brings all but the count and the broadcasting.
Plan QuantizedPair(Opcode opcode, QuantizedBinary operation, const Pair& pair) {
  auto emit = [=](Emitter& out) mutable -> Status {
    Emitter::Values values{.input = out.Input(0), .second = out.Input(1), .output = out.Output()};
    operation.count = values.output.elements();
    operation.first.elements = TRY(out.SpreadOver(values.output.shape, values.input));
    operation.second.elements = TRY(out.SpreadOver(values.output.shape, values.second));
    return out.Emit(opcode, operation, values);
  };
  return {{pair.output.shape}, std::move(emit), Plan::Kind::kPointwise};
}

// A Binary repeats a whole input, which broadcasts along leading axes. Any other broadcast is
// written out first.
Result<Value> Repeatable(Emitter& out, const Value& input, const Dims& shape) {
  const auto varying = std::ranges::find_if(input.shape, [](int64_t size) { return size != 1; });
  const Dims own(varying, input.shape.end());
  const Dims tail(shape.end() - std::ssize(own), shape.end());
  if (own == tail) return input;
  return out.Gather(Opcode::kReshape, input, View::Broadcast(own, tail));
}

// For 8 bits there are quicker instructions.
Plan BytePair(Opcode opcode, Binary::Kind kind, const QuantizedBinary& wide, const Pair& pair) {
  // Looking for a weighted sum tries all pairs of bytes, so it is not worth it for fewer elements.
  constexpr uint32_t kElementsWorthASearch = 2048;
  const auto coding = [](const QuantizedBinary::Input& input) {
    return ForBytes({input.coding}).coding;
  };
  auto emit = [=](Emitter& out) -> Status {
    const Value first = TRY(Repeatable(out, out.Input(0), pair.output.shape));
    const Value second = TRY(Repeatable(out, out.Input(1), pair.output.shape));
    const Binary binary{.kind = kind,
                        .count = pair.output.elements(),
                        .first = {first.elements(), coding(wide.first), wide.first.scale},
                        .second = {second.elements(), coding(wide.second), wide.second.scale},
                        .headroom = wide.headroom,
                        .scale = wide.scale,
                        .output = ForBytes(wide.output)};
    std::optional<WeightedSum> sum;
    if (kind <= Binary::Kind::kSubtract && binary.count >= kElementsWorthASearch) {
      const double sign = kind == Binary::Kind::kAdd ? 1 : -1;
      sum = AsWeightedSum(binary, double{first.scale} / pair.output.scale,
                          sign * second.scale / pair.output.scale);
    }
    return out.Emit(opcode, sum ? Operation(*sum) : Operation(binary),
                    {.input = first, .second = second, .output = out.Output()});
  };
  return {{pair.output.shape}, std::move(emit), Plan::Kind::kPointwise};
}

QuantizedBinary Unscaled(Pairing kind, const Pair& pair, Limits limits) {
  return {.kind = kind,
          .first = {.coding = pair.first.wide_coding()},
          .second = {.coding = pair.second.wide_coding()},
          .output = Limited(pair.output, limits)};
}

// Both inputs are brought to a common scale, with bits to spare.
QuantizedBinary OnCommonScale(Pairing kind, const Pair& pair, Limits limits, uint32_t headroom) {
  QuantizedBinary operation = Unscaled(kind, pair, limits);
  operation.headroom = headroom;
  const double common = 2.0 * std::max(pair.first.scale, pair.second.scale);
  operation.first.scale = ScaleNear(pair.first.scale / common);
  operation.second.scale = ScaleNear(pair.second.scale / common);
  const double unit = std::ldexp(common, -static_cast<int>(headroom));
  const bool squared = kind == Pairing::kSquaredDifference;
  operation.scale = ScaleNear((squared ? unit * unit : unit) / pair.output.scale);
  return operation;
}

// The reference takes a scale for a power of two if it is near one.
std::optional<int> ExponentOf(float scale) {
  const float exponent = std::log(scale) * (1 / std::log(2.0F));
  if (!(std::abs(exponent - std::round(exponent)) < 1e-3F)) return std::nullopt;
  return static_cast<int>(std::round(exponent));
}

// If all scales of int16 are powers of two, the reference only shifts the finer input.
Result<std::optional<QuantizedBinary>> ByShifting(Pairing kind, const Pair& pair, Limits limits) {
  const std::optional<int> first = ExponentOf(pair.first.scale);
  const std::optional<int> second = ExponentOf(pair.second.scale);
  const std::optional<int> output = ExponentOf(pair.output.scale);
  if (!first || !second || !output) return std::nullopt;
  if (std::max(*first, *second) != *output) {
    return Unfit("its scales are powers of two, but the output's is not that of the coarser input");
  }
  QuantizedBinary operation = Unscaled(kind, pair, limits);
  operation.headroom = 1;
  operation.first.scale = {1 << 30, std::max(*first - *output, -31)};
  operation.second.scale = {1 << 30, std::max(*second - *output, -31)};
  operation.scale = {1 << 30, 1};
  return operation;
}

Result<Plan> PlainArithmetic(Opcode opcode, Pairing kind, const Pair& pair, Limits limits) {
  if (!IsPlainNumber(pair.first)) return LacksType(pair.first);
  return PlainPair(opcode, kind, pair, pair.first.is_float() ? Finite(limits) : limits);
}

template <Pairing kKind>
Result<Plan> PlanSum(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  const auto options = op.options<ArithmeticOptions>();
  const Limits limits = TRY(FusedActivation(options.activation));
  if (!pair.first.is_quantized()) return PlainArithmetic(Opcode::kAdd, kKind, pair, limits);
  if (pair.first.has_8_bits()) {
    const auto kind = kKind == Pairing::kAdd ? Binary::Kind::kAdd : Binary::Kind::kSubtract;
    return BytePair(Opcode::kAdd, kind, OnCommonScale(kKind, pair, limits, 20), pair);
  }
  std::optional<QuantizedBinary> shifting;
  if (options.shifts_powers_of_two) shifting = TRY(ByShifting(kKind, pair, limits));
  return QuantizedPair(Opcode::kAdd, shifting.value_or(OnCommonScale(kKind, pair, limits, 15)),
                       pair);
}

Plan QuantizedProduct(Opcode opcode, Pairing kind, const Pair& pair, Limits limits) {
  QuantizedBinary operation = Unscaled(kind, pair, limits);
  operation.first.scale = ScaleNear(pair.first.scale / pair.output.scale);
  operation.scale = ScaleNear(pair.first.scale * pair.second.scale / pair.output.scale);
  if (!pair.first.has_8_bits()) return QuantizedPair(opcode, operation, pair);
  return BytePair(opcode, kind == Pairing::kPrelu ? Binary::Kind::kPrelu : Binary::Kind::kMultiply,
                  operation, pair);
}

Result<Plan> PlanMultiply(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  const Limits limits = TRY(FusedActivation(op.options<ArithmeticOptions>().activation));
  if (pair.first.is_quantized()) {
    return QuantizedProduct(Opcode::kMultiply, Pairing::kMultiply, pair, limits);
  }
  return PlainArithmetic(Opcode::kMultiply, Pairing::kMultiply, pair, limits);
}

Result<Plan> PlanPrelu(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  if (pair.first.is_float()) return PlainPair(Opcode::kPrelu, Pairing::kPrelu, pair);
  if (!pair.first.is_quantized()) return LacksType(pair.first);
  return QuantizedProduct(Opcode::kPrelu, Pairing::kPrelu, pair, {});
}

Result<Plan> PlanDivide(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  const Limits limits = TRY(FusedActivation(op.options<ArithmeticOptions>().activation));
  if (!pair.first.is_quantized() || !pair.first.has_8_bits()) {
    return PlainArithmetic(Opcode::kDivide, Pairing::kDivide, pair, limits);
  }
  QuantizedBinary operation = Unscaled(Pairing::kUncheckedDivide, pair, limits);
  operation.scale = ScaleNear(pair.first.scale / (pair.second.scale * pair.output.scale));
  return QuantizedPair(Opcode::kDivide, operation, pair);
}

Result<Plan> PlanSquaredDifference(const Operator& op) {
  constexpr Pairing kKind = Pairing::kSquaredDifference;
  const Pair pair = TRY(ReadPair(op, false));
  if (IsPlainNumber(pair.first)) return PlainPair(Opcode::kPower, kKind, pair);
  if (!pair.first.is_quantized()) return LacksType(pair.first);
  if (!pair.first.has_8_bits()) {
    return QuantizedPair(Opcode::kPower, OnCommonScale(kKind, pair, {}, 0), pair);
  }
  return BytePair(Opcode::kPower, Binary::Kind::kSquaredDifference,
                  OnCommonScale(kKind, pair, {}, 7), pair);
}

// The reference compares the stored numbers as they are.
template <Pairing kKind>
Result<Plan> PlanExtreme(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  if (!pair.first.has_8_bits()) return PlainPair(Opcode::kGreater, kKind, pair);
  const WideCoding stored{pair.first.number_type()};
  return BytePair(Opcode::kGreater,
                  kKind == Pairing::kMaximum ? Binary::Kind::kMaximum : Binary::Kind::kMinimum,
                  {.first = {.coding = stored}, .second = {.coding = stored}, .output = {stored}},
                  pair);
}

// The reference heeds the scales of 8 bits alone.
template <Opcode kOpcode, Pairing kKind>
Result<Plan> PlanComparison(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, true));
  if (!pair.first.is_quantized() || !pair.first.has_8_bits()) {
    return PlainPair(kOpcode, kKind, pair);
  }
  return QuantizedPair(kOpcode,
                       {.kind = kKind,
                        .first = {{}, pair.first.wide_coding(), ScaleNear(pair.first.scale)},
                        .second = {{}, pair.second.wide_coding(), ScaleNear(pair.second.scale)},
                        .headroom = 8,
                        .output = {{NumberType::kUint8}}},
                       pair);
}

template <Pairing kKind>
Result<Plan> PlanLogic(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, true));
  TRY(RequireSameType(pair.first, pair.output));
  return PlainPair(Opcode::kLogicalOr, kKind, pair);
}

template <Opcode kOpcode, Pairing kKind>
Result<Plan> PlanPlainPair(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  if (!IsPlainNumber(pair.first)) return LacksType(pair.first);
  return PlainPair(kOpcode, kKind, pair);
}

Result<Plan> PlanSumOfMany(const Operator& op) {
  const Pair pair = TRY(ReadPair(op, false));
  if (!IsPlainNumber(pair.first)) return LacksType(pair.first);
  const size_t count = op.node.inputs.size();
  for (size_t i = 0; i < count; ++i) {
    const Form term = TRY(op.Input(i));
    TRY(RequireSameType(term, pair.first));
    if (term.shape != pair.first.shape) return Unfit("its inputs' shapes differ");
  }
  auto emit = [count](Emitter& out) -> Status {
    Value sum = out.Input(0);
    for (size_t i = 1; i < count; ++i) {
      const Value next = TRY(out.NewValue(sum));
      TRY(EmitPlain(out, Opcode::kAdd, Pairing::kAdd, sum, out.Input(i), next));
      sum = next;
    }
    return out.Define(sum);
  };
  return Plan{{pair.output.shape}, emit};
}

}  // namespace

Definitions BinaryDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kAdd, "ADD", PlanSum<Pairing::kAdd>, 2, Holds<ArithmeticOptions>},
      Definition{kSub, "SUB", PlanSum<Pairing::kSubtract>, 2, Holds<ArithmeticOptions>},
      Definition{kMul, "MUL", PlanMultiply, 2, Holds<ArithmeticOptions>},
      Definition{kDiv, "DIV", PlanDivide, 2, Holds<ArithmeticOptions>},
      Definition{kAddN, "ADD_N", PlanSumOfMany, kAnyNumber},
      Definition{kSquaredDifference, "SQUARED_DIFFERENCE", PlanSquaredDifference, 2},
      Definition{kPrelu, "PRELU", PlanPrelu, 2},
      Definition{kMaximum, "MAXIMUM", PlanExtreme<Pairing::kMaximum>, 2},
      Definition{kMinimum, "MINIMUM", PlanExtreme<Pairing::kMinimum>, 2},
      Definition{kFloorDiv, "FLOOR_DIV", PlanPlainPair<Opcode::kFloorDivide, Pairing::kFloorDivide>,
                 2},
      Definition{kFloorMod, "FLOOR_MOD", PlanPlainPair<Opcode::kFunction, Pairing::kFloorModulo>,
                 2},
      Definition{kPow, "POW", PlanPlainPair<Opcode::kPower, Pairing::kPower>, 2},
      Definition{kEqual, "EQUAL", PlanComparison<Opcode::kNotEqual, Pairing::kEqual>, 2},
      Definition{kNotEqual, "NOT_EQUAL", PlanComparison<Opcode::kNotEqual, Pairing::kNotEqual>, 2},
      Definition{kLess, "LESS", PlanComparison<Opcode::kGreater, Pairing::kLess>, 2},
      Definition{kGreater, "GREATER", PlanComparison<Opcode::kGreater, Pairing::kGreater>, 2},
      Definition{kLessEqual, "LESS_EQUAL",
                 PlanComparison<Opcode::kGreaterEqual, Pairing::kLessOrEqual>, 2},
      Definition{kGreaterEqual, "GREATER_EQUAL",
                 PlanComparison<Opcode::kGreaterEqual, Pairing::kGreaterOrEqual>, 2},
      Definition{kLogicalAnd, "LOGICAL_AND", PlanLogic<Pairing::kMinimum>, 2},
      Definition{kLogicalOr, "LOGICAL_OR", PlanLogic<Pairing::kMaximum>, 2},
  };
  return kDefinitions;
}

}  // namespace trinity::model
