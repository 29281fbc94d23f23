#include "compiler/operators/real.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "compiler/operators/byte_table.h"
#include "emul/sim/reference/numbers.h"

namespace trinity::model {
namespace {

using Function = PlainUnary::Kind;

struct RealFunction {
  OperatorKind kind;
  Opcode opcode;
  Function function;
};

constexpr auto kRealFunctions = std::to_array<RealFunction>({
    {OperatorKind::kCeil, Opcode::kFunction, Function::kCeiling},
    {OperatorKind::kCos, Opcode::kFunction, Function::kCosine},
    {OperatorKind::kElu, Opcode::kElu, Function::kElu},
    {OperatorKind::kExp, Opcode::kExp, Function::kExponential},
    {OperatorKind::kFloor, Opcode::kFloor, Function::kFloor},
    {OperatorKind::kGelu, Opcode::kGelu, Function::kGelu},
    {OperatorKind::kHardSwish, Opcode::kRelu, Function::kHardSwish},
    {OperatorKind::kLog, Opcode::kFunction, Function::kLogarithm},
    {OperatorKind::kLogistic, Opcode::kSigmoid, Function::kLogistic},
    {OperatorKind::kRound, Opcode::kFunction, Function::kRound},
    {OperatorKind::kRsqrt, Opcode::kRsqrt, Function::kReciprocalSquareRoot},
    {OperatorKind::kSign, Opcode::kFunction, Function::kSign},
    {OperatorKind::kSin, Opcode::kFunction, Function::kSine},
    {OperatorKind::kSqrt, Opcode::kSqrt, Function::kSquareRoot},
    {OperatorKind::kTanh, Opcode::kTanh, Function::kTanh},
});

struct RealPairing {
  OperatorKind kind;
  Opcode opcode;
  Pairing pairing;
  std::optional<float> number;  // that stands for the second input of an operator that has one only
  Limits limits;
};

constexpr auto kRealPairings = std::to_array<RealPairing>({
    {OperatorKind::kAdd, Opcode::kAdd, Pairing::kAdd},
    {OperatorKind::kSub, Opcode::kAdd, Pairing::kSubtract},
    {OperatorKind::kMul, Opcode::kMultiply, Pairing::kMultiply},
    {OperatorKind::kDiv, Opcode::kDivide, Pairing::kDivide},
    {OperatorKind::kSquaredDifference, Opcode::kPower, Pairing::kSquaredDifference},
    {OperatorKind::kPrelu, Opcode::kPrelu, Pairing::kPrelu},
    {OperatorKind::kMaximum, Opcode::kGreater, Pairing::kMaximum},
    {OperatorKind::kMinimum, Opcode::kGreater, Pairing::kMinimum},
    {OperatorKind::kFloorDiv, Opcode::kFloorDivide, Pairing::kFloorDivide},
    {OperatorKind::kFloorMod, Opcode::kFunction, Pairing::kFloorModulo},
    {OperatorKind::kPow, Opcode::kPower, Pairing::kPower},
    {OperatorKind::kEqual, Opcode::kNotEqual, Pairing::kEqual},
    {OperatorKind::kNotEqual, Opcode::kNotEqual, Pairing::kNotEqual},
    {OperatorKind::kLess, Opcode::kGreater, Pairing::kLess},
    {OperatorKind::kGreater, Opcode::kGreater, Pairing::kGreater},
    {OperatorKind::kLessEqual, Opcode::kGreaterEqual, Pairing::kLessOrEqual},
    {OperatorKind::kGreaterEqual, Opcode::kGreaterEqual, Pairing::kGreaterOrEqual},
    {OperatorKind::kAbs, Opcode::kPrelu, Pairing::kPrelu, -1},
    {OperatorKind::kLeakyRelu, Opcode::kPrelu, Pairing::kPrelu, 0},
    {OperatorKind::kNeg, Opcode::kMultiply, Pairing::kMultiply, -1},
    {OperatorKind::kQuantize, Opcode::kRescale, Pairing::kMultiply, 1},
    {OperatorKind::kRelu, Opcode::kRelu, Pairing::kMaximum, 0},
    {OperatorKind::kRelu0To1, Opcode::kRelu, Pairing::kMaximum, 0, {.high = 1}},
    {OperatorKind::kRelu6, Opcode::kRelu, Pairing::kMaximum, 0, {.high = 6}},
    {OperatorKind::kReluMinus1To1, Opcode::kRelu, Pairing::kMaximum, -1, {.high = 1}},
    {OperatorKind::kSquare, Opcode::kMultiply, Pairing::kSquaredDifference, 0},
    {OperatorKind::kZerosLike, Opcode::kMultiply, Pairing::kMultiply, 0},
});

bool HasScale(const Operator& op, size_t input) {
  if (!op.Has(input)) return false;
  const Tensor& tensor = op.graph.tensors[op.node.inputs[input]];
  return Form{.type = tensor.type, .has_scale = tensor.scale_count() > 0}.is_quantized();
}

// make(count) is the operation on so many elements of input 0. `number` is its second input.
template <class Make>
Result<Plan> OfEachElement(Opcode opcode, const Form& input, const Form& output, float number,
                           const Make& make) {
  if (input.has_8_bits() && output.has_8_bits()) {
    std::array<uint8_t, 256> bytes{};
    std::iota(bytes.begin(), bytes.end(), 0);
    Bytes table(bytes.size());
    TRY(sim::RunReference(make(bytes.size()),
                          {bytes.data(), reinterpret_cast<const uint8_t*>(&number), nullptr,
                           reinterpret_cast<uint8_t*>(table.data())}));
    return Tabulated(opcode, input, output, std::move(table));
  }
  auto emit = [opcode, number, operation = make(input.elements())](Emitter& out) {
    return out.Emit(opcode, operation,
                    {.input = out.Input(0),
                     .second = out.NewConstant(BytesOf(number), ElementType::kFloat32),
                     .output = out.Output()});
  };
  return Plan{{input.shape}, std::move(emit), Plan::Kind::kPointwise};
}

Result<Plan> PlanRealFunction(const Operator& op, RealFunction row) {
  const Form input = TRY(op.QuantizedInput(0));
  const Form output = TRY(op.OutputLike(input));
  if (op.options<GeluOptions>().approximate) row.function = Function::kApproximateGelu;
  return OfEachElement(row.opcode, input, output, 0, [&](uint32_t count) {
    return RealUnary{{row.function, count}, RealCodingOf(input), RealEncodingOf(output)};
  });
}

// The integer instructions are quicker. They are within a step unless the output's steps are so
// fine that their sums lose digits or overflow.
bool SuitsIntegers(OperatorKind kind, const Form& first, const Form& second, const Form& output) {
  constexpr float kMostGain = 1024;
  const auto is_plain = [](const Form& form) { return form.has_8_bits() || form.zero_point == 0; };
  if (!first.is_quantized() || !second.is_quantized() || !is_plain(first) || !is_plain(second)) {
    return false;
  }
  const float gain = std::max(first.scale, second.scale) / output.scale;
  if (kind == OperatorKind::kQuantize) {
    return gain <= kMostGain && !(first.has_8_bits() && output.has_8_bits());
  }
  if (first.type != second.type || first.type != output.type) return false;
  if (kind == OperatorKind::kAdd || kind == OperatorKind::kSub) {
    return gain > 0 && gain <= kMostGain;
  }
  if (kind == OperatorKind::kMul) return first.scale * second.scale < output.scale / 2;
  return (kind == OperatorKind::kMaximum || kind == OperatorKind::kMinimum) &&
         first.CodedLike(output) && second.CodedLike(output);
}

// One input of a pair. A constant with several scales becomes one of float32.
struct RealOperand {
  Form form;
  std::vector<float> values;

  Value Emit(Emitter& out, size_t input) const {
    if (!form.is_float()) return out.Input(input);
    return {form, out.NewConstant(std::as_bytes(std::span(values))).address};
  }
};

Result<RealOperand> ReadRealOperand(const Operator& op, size_t input) {
  const Tensor& tensor = *TRY(op.Operand(input));
  if (!tensor.is_constant() || tensor.scale_count() <= 1) {
    return RealOperand{TRY(op.QuantizedInput(input))};
  }
  std::vector<float> values = TRY(RealValues(op, input));
  return RealOperand{{tensor.shape, ElementType::kFloat32}, std::move(values)};
}

Plan BroadcastPair(Opcode opcode, RealBinary operation, RealOperand first, RealOperand second,
                   const Dims& shape) {
  auto emit = [=, first = std::move(first),
               second = std::move(second)](Emitter& out) mutable -> Status {
    Emitter::Values values;
    values.input = first.Emit(out, 0);
    values.second = second.Emit(out, 1);
    values.output = out.Output();
    operation.count = values.output.elements();
    operation.first.elements = TRY(out.SpreadOver(shape, values.input));
    operation.second.elements = TRY(out.SpreadOver(shape, values.second));
    return out.Emit(opcode, operation, values);
  };
  return {{shape}, std::move(emit), Plan::Kind::kPointwise};
}

Result<std::optional<Plan>> PlanRealPair(const Operator& op, RealPairing row) {
  RealOperand first = TRY(ReadRealOperand(op, 0));
  RealOperand second{first.form};
  if (!row.number) second = TRY(ReadRealOperand(op, 1));
  const Form output = TRY(op.Output());
  RealEncoding encoding{{{NumberType::kUint8}}};
  if (IsComparison(row.pairing)) {
    TRY(RequireSameType(output, {{}, ElementType::kBool}));
  } else {
    TRY(RequireQuantizedOutput(output));
    if (SuitsIntegers(row.kind, first.form, second.form, output)) return std::nullopt;
    if (Holds<ArithmeticOptions>(op.node.options)) {
      row.limits = TRY(FusedActivation(op.options<ArithmeticOptions>().activation));
    }
    encoding = RealEncodingOf(output, row.limits);
  }
  RealBinary operation{.kind = row.pairing,
                       .first = {.coding = RealCodingOf(first.form)},
                       .second = {.coding = RealCodingOf(second.form)},
                       .output = encoding};
  const Dims shape = TRY(BroadcastShape(first.form.shape, second.form.shape));
  if (row.kind == OperatorKind::kLeakyRelu) row.number = op.options<LeakyReluOptions>().slope;
  if (!row.number && op.IsConstant(1) && second.form.elements() == 1 && shape == first.form.shape) {
    row.number = TRY(RealValues(op, 1)).front();
  }
  if (!row.number || first.form.is_float()) {
    if (!op.Has(1)) return Unfit("an input has a scale for each channel");
    return BroadcastPair(row.opcode, operation, std::move(first), std::move(second), shape);
  }
  if (!std::isfinite(*row.number)) return Unfit("it works with the number {}", *row.number);
  operation.second.coding = {{NumberType::kFloat32}};
  return TRY(OfEachElement(row.opcode, first.form, output, *row.number, [&](uint32_t count) {
    operation.count = operation.first.elements.period = count;
    return operation;
  }));
}

}  // namespace

Result<std::optional<Plan>> PlanOnRealNumbers(const Operator& op) {
  if (!HasScale(op, 0)) return std::nullopt;
  const auto* function = std::ranges::find(kRealFunctions, op.node.kind, &RealFunction::kind);
  if (function != kRealFunctions.end()) return TRY(PlanRealFunction(op, *function));
  const auto* pairing = std::ranges::find(kRealPairings, op.node.kind, &RealPairing::kind);
  if (pairing != kRealPairings.end()) return PlanRealPair(op, *pairing);
  return std::nullopt;
}

Result<std::vector<float>> RealValues(const Operator& op, size_t input) {
  const Tensor& tensor = *TRY(op.Constant(input));
  const size_t scales = tensor.scale_count();
  const Form form{.shape = tensor.shape, .type = tensor.type, .has_scale = scales > 0};
  TRY(RequireQuantized(form, fmt::format("input {}", input)));
  size_t run = 1;  // elements in a row that share a scale
  if (scales > 1) {
    const size_t axis = TRY(AxisOf(tensor.scale_axis, form.rank()));
    if (std::cmp_not_equal(scales, form.shape[axis])) {
      return Unfit("input {} has {} scales for an axis of {}", input, scales, form.shape[axis]);
    }
    run = Elements(std::span(form.shape).subspan(axis + 1));
  }
  const auto* stored = reinterpret_cast<const uint8_t*>(tensor.data.data());
  std::vector<float> values(form.elements());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = i / run % scales;
    const float steps = sim::LoadNumber<float>(form.number_type(), stored, i) -
                        static_cast<float>(tensor.zero_point(channel));
    values[i] = steps * tensor.scale(channel);
    if (!std::isfinite(values[i])) {
      return Unfit("input {} has the scale {}", input, tensor.scale(channel));
    }
  }
  return values;
}

}  // namespace trinity::model
