// Functions of one element at a time.
#include <cmath>
#include <numbers>

#include "compiler/operators/byte_functions.h"
#include "compiler/operators/byte_table.h"
#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"
#include "model/curve_table.h"

namespace trinity::model {
namespace {

using FloatKind = PlainUnary::Kind;

struct Mapping {
  Opcode opcode;
  Form input;
  Form output;

  bool has_bytes() const { return input.is_quantized() && input.has_8_bits(); }
  bool has_int16() const { return input.is_quantized() && !input.has_8_bits(); }

  Plan By(const Operation& operation, Bytes weights = {}) const {
    return OneInstruction(Plan::Kind::kPointwise, opcode, operation, input.shape,
                          std::move(weights));
  }

  Result<Plan> OfFloats(FloatKind kind) const {
    if (!input.is_float()) return LacksType(input);
    return By(PlainUnary{kind, input.elements()});
  }

  Plan OfBytes(int32_t (*function)(int32_t, float, float)) const {
    const auto on_steps = [&](int32_t x) { return function(x, input.scale, output.scale); };
    return Tabulated(opcode, input, output, TableOf(input.coding(), output.encoding(), on_steps));
  }

  // The reference makes a table of a real function: whole for 8 bits, and of 513 points for 16.
  Plan OfReals(const std::function<float(float)>& function) const {
    if (has_int16()) {
      const auto points =
          CurveTable(function, input.scale, input.zero_point, output.scale, output.zero_point);
      const ByteView bytes = std::as_bytes(std::span(points));
      return By(Curve{Curve::Kind::kTable, input.elements()}, {bytes.begin(), bytes.end()});
    }
    const auto on_steps = [&](int32_t x) {
      return WholeSteps(function(input.scale * static_cast<float>(x)) * (1 / output.scale));
    };
    return Tabulated(opcode, input, output, TableOf(input.coding(), output.encoding(), on_steps));
  }

  // Multiplies numbers below zero by `slope`. The reference divides these scales as floats.
  Result<Plan> Sloped(float slope, Limits limits) const {
    if (input.is_quantized()) return SlopedSteps(slope, limits);
    if (!input.is_float()) return LacksType(input);
    // Multiplying by 1 lets NaN through, as the reference does.
    if (slope == 1) return PairedWith(opcode, Pairing::kMultiply, input, 1, limits);
    return PairedWith(opcode, Pairing::kPrelu, input, slope);
  }

  Plan SlopedSteps(float slope, Limits limits) const {
    const Requantize operation{
        .count = input.elements(),
        .input = input.wide_coding(),
        .scale = ScaleNear(input.scale / output.scale),
        .negative_scale = ScaleNear(input.scale * std::abs(slope) / output.scale),
        .mirror = slope < 0 ? 1U : 0U,
        .output = Limited(output, limits)};
    if (has_int16()) return By(operation);
    const auto on_steps = [&](int32_t x) {
      return x >= 0 ? Rescale(x, operation.scale)
                    : Rescale(slope < 0 ? -x : x, operation.negative_scale);
    };
    return Tabulated(opcode, input, output,
                     TableOf(input.coding(), ForBytes(operation.output), on_steps));
  }
};

Result<Mapping> ReadMapping(const Operator& op, Opcode opcode) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.OutputLike(input));
  return Mapping{opcode, input, output};
}

Result<Plan> PlanRelu(const Operator& op) {
  return TRY(ReadMapping(op, Opcode::kRelu)).Sloped(1, {.low = 0});
}

template <int kLow, int kHigh>
Result<Plan> PlanLimitedRelu(const Operator& op) {
  return TRY(ReadMapping(op, Opcode::kRelu)).Sloped(1, {kLow, kHigh});
}

// Alone of its family, it takes NaN to 0 in the reference.
Result<Plan> PlanRelu6(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kRelu));
  if (!map.input.is_float()) return map.Sloped(1, {0, 6});
  return PairedWith(map.opcode, Pairing::kMaximum, map.input, 0, {0, 6});
}

Result<Plan> PlanLeakyRelu(const Operator& op) {
  const float alpha = op.options<LeakyReluOptions>().slope;
  if (!std::isfinite(alpha)) return Unfit("its slope is {}", alpha);
  return TRY(ReadMapping(op, Opcode::kPrelu)).Sloped(alpha, {});
}

Result<Plan> PlanAbsolute(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kPrelu));
  if (map.input.is_quantized()) return map.SlopedSteps(-1, {});
  if (map.input.is_float() || !IsPlainNumber(map.input)) return map.OfFloats(FloatKind::kAbsolute);
  return PairedWith(map.opcode, Pairing::kPrelu, map.input, -1);
}

Result<Plan> PlanNegate(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kMultiply));
  if (map.input.is_float() || !IsPlainNumber(map.input)) return map.OfFloats(FloatKind::kNegate);
  return PairedWith(map.opcode, Pairing::kMultiply, map.input, -1);
}

Result<Plan> PlanSign(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kFunction));
  if (map.input.is_float() || !IsPlainNumber(map.input)) return map.OfFloats(FloatKind::kSign);
  return PairedWith(map.opcode, Pairing::kMaximum, map.input, -1, {-1, 1});
}

Result<Plan> PlanSquare(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kMultiply));
  if (!IsPlainNumber(map.input)) return LacksType(map.input);
  const auto emit = [](Emitter& out) {
    return EmitPlain(out, Opcode::kMultiply, Pairing::kMultiply, out.Input(0), out.Input(0),
                     out.Output());
  };
  return Plan{{map.input.shape}, emit, Plan::Kind::kPointwise};
}

Result<Plan> PlanNot(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kNotEqual));
  if (map.input.type != ElementType::kBool) return LacksType(map.input);
  return PairedWith(map.opcode, Pairing::kEqual, map.input, 0);
}

Result<Plan> PlanHardSwish(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kRelu));
  return map.has_bytes() ? map.OfBytes(ByteHardSwish) : map.OfFloats(FloatKind::kHardSwish);
}

Result<Plan> FixedCurve(const Mapping& map, Curve::Kind kind) {
  if (map.input.zero_point != 0) return Unfit("its input of int16 has a zero point");
  TRY(RequireCoding(map.output, 0x1p-15F, 0));
  return map.By(Curve{kind, map.input.elements(), map.input.scale});
}

Result<Plan> PlanLogistic(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kSigmoid));
  if (map.has_bytes()) return map.OfReals([](float x) { return 1 / (1 + std::exp(-x)); });
  if (map.has_int16()) return FixedCurve(map, Curve::Kind::kLogistic);
  return map.OfFloats(FloatKind::kLogistic);
}

Result<Plan> PlanTanh(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kTanh));
  if (map.has_bytes()) return map.OfReals([](float x) { return std::tanh(x); });
  return map.has_int16() ? FixedCurve(map, Curve::Kind::kTanh) : map.OfFloats(FloatKind::kTanh);
}

Result<Plan> PlanElu(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kElu));
  if (!map.has_bytes()) return map.OfFloats(FloatKind::kElu);
  return map.OfReals([](float x) { return x < 0 ? std::expm1(x) : x; });
}

float ExactGelu(float x) { return 0.5F * x * std::erfc(x * (-std::numbers::sqrt2_v<float> / 2)); }

float ApproximateGelu(float x) {
  constexpr auto kRootOfTwoOverPi =
      static_cast<float>(std::numbers::inv_sqrtpi * std::numbers::sqrt2);
  return 0.5F * x * (1 + std::tanh(kRootOfTwoOverPi * (x + 0.044715F * x * x * x)));
}

Result<Plan> PlanGelu(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kGelu));
  const bool approximate = op.options<GeluOptions>().approximate;
  if (map.input.is_quantized()) return map.OfReals(approximate ? ApproximateGelu : ExactGelu);
  return map.OfFloats(approximate ? FloatKind::kApproximateGelu : FloatKind::kGelu);
}

Result<Plan> PlanExp(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kExp));
  if (!map.input.is_quantized()) return map.OfFloats(FloatKind::kExponential);
  return map.OfReals([](float x) { return std::exp(x); });
}

Result<Plan> PlanLog(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kFunction));
  if (!map.input.is_quantized()) return map.OfFloats(FloatKind::kLogarithm);
  const WideCoding coding = map.output.wide_coding();
  const float lowest = static_cast<float>(coding.lowest() - coding.zero_point) * map.output.scale;
  return map.OfReals([=](float x) { return x <= 0 ? lowest : std::log(x); });
}

Result<Plan> PlanRsqrt(const Operator& op) {
  const Mapping map = TRY(ReadMapping(op, Opcode::kRsqrt));
  if (map.has_bytes()) return map.OfBytes(ByteRsqrt);
  if (!map.has_int16()) return map.OfFloats(FloatKind::kReciprocalSquareRoot);
  const float highest = INT16_MAX * map.output.scale;
  return map.OfReals([=](float x) { return x <= 0 ? highest : 1 / std::sqrt(x); });
}

template <Opcode kOpcode, FloatKind kKind>
Result<Plan> PlanFloatFunction(const Operator& op) {
  return TRY(ReadMapping(op, kOpcode)).OfFloats(kKind);
}

}  // namespace

Definitions UnaryDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kRelu, "RELU", PlanRelu},
      Definition{kRelu6, "RELU6", PlanRelu6},
      Definition{kRelu0To1, "RELU_0_TO_1", PlanLimitedRelu<0, 1>},
      Definition{kReluMinus1To1, "RELU_N1_TO_1", PlanLimitedRelu<-1, 1>},
      Definition{kLeakyRelu, "LEAKY_RELU", PlanLeakyRelu, 1, Holds<LeakyReluOptions>},
      Definition{kAbs, "ABS", PlanAbsolute},
      Definition{kNeg, "NEG", PlanNegate},
      Definition{kSign, "SIGN", PlanSign},
      Definition{kSquare, "SQUARE", PlanSquare},
      Definition{kLogicalNot, "LOGICAL_NOT", PlanNot},
      Definition{kHardSwish, "HARD_SWISH", PlanHardSwish},
      Definition{kLogistic, "LOGISTIC", PlanLogistic},
      Definition{kTanh, "TANH", PlanTanh},
      Definition{kElu, "ELU", PlanElu},
      Definition{kGelu, "GELU", PlanGelu, 1, Holds<GeluOptions>},
      Definition{kExp, "EXP", PlanExp},
      Definition{kLog, "LOG", PlanLog},
      Definition{kRsqrt, "RSQRT", PlanRsqrt},
      Definition{kSqrt, "SQRT", PlanFloatFunction<Opcode::kSqrt, FloatKind::kSquareRoot>},
      Definition{kFloor, "FLOOR", PlanFloatFunction<Opcode::kFloor, FloatKind::kFloor>},
      Definition{kCeil, "CEIL", PlanFloatFunction<Opcode::kFunction, FloatKind::kCeiling>},
      Definition{kRound, "ROUND", PlanFloatFunction<Opcode::kFunction, FloatKind::kRound>},
      Definition{kSin, "SIN", PlanFloatFunction<Opcode::kFunction, FloatKind::kSine>},
      Definition{kCos, "COS", PlanFloatFunction<Opcode::kFunction, FloatKind::kCosine>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
