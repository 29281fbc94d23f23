// Operators that change the type or the quantization of each element.
#include "compiler/operators/byte_table.h"
#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"

namespace trinity::model {
namespace {

Plan Converted(Opcode opcode, const Operation& operation, const Form& input) {
  return OneInstruction(Plan::Kind::kPointwise, opcode, operation, input.shape);
}

Result<Plan> PlanRequantize(const Form& input, const Form& output) {
  if (input.type != ElementType::kInt32 || !input.has_scale) {
    TRY(RequireQuantized(input, "an input"));
  }
  if (output.type != ElementType::kInt32 || output.scale == 0) TRY(RequireQuantizedOutput(output));
  const Scale scale = ScaleNear(double{input.scale} / output.scale);
  if (input.has_8_bits() && output.has_8_bits()) {
    const auto rescale = [&](int32_t x) { return Rescale(x, scale); };
    return Tabulated(Opcode::kRescale, input, output,
                     TableOf(input.coding(), output.encoding(), rescale));
  }
  Opcode opcode = Opcode::kRescale;
  if (input.type == ElementType::kInt16 && output.has_8_bits()) opcode = Opcode::kNarrow;
  if (input.has_8_bits() && output.type == ElementType::kInt16) opcode = Opcode::kWiden;
  const Requantize operation{.count = input.elements(),
                             .input = input.wide_coding(),
                             .scale = scale,
                             .output = {output.wide_coding()}};
  return Converted(opcode, operation, input);
}

Result<Plan> PlanQuantize(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.Output());
  if (!input.is_float()) return PlanRequantize(input, output);
  TRY(RequireQuantizedOutput(output));
  if (output.has_8_bits()) {
    return Converted(Opcode::kRescale, Quantize{input.elements(), output.scale, output.encoding()},
                     input);
  }
  return Converted(Opcode::kRescale,
                   Convert{Convert::Kind::kQuantize, input.elements(), input.number_type(),
                           output.number_type(), output.scale, output.zero_point},
                   input);
}

Result<Plan> PlanDequantize(const Operator& op) {
  const Form input = TRY(op.QuantizedInput(0));
  const Form output = TRY(op.OutputLike({{}, ElementType::kFloat32}));
  if (input.scale == 0) {
    return Plan{{input.shape}, [output](Emitter& out) {
                  return out.Fill(Opcode::kRescale, out.NewScalar(output, 0), out.Output());
                }};
  }
  if (input.has_8_bits()) {
    return Converted(Opcode::kRescale, Dequantize{input.elements(), input.scale, input.coding()},
                     input);
  }
  return Converted(Opcode::kRescale,
                   Convert{Convert::Kind::kDequantize, input.elements(), input.number_type(),
                           output.number_type(), input.scale, input.zero_point},
                   input);
}

// It takes the stored numbers, whatever their scale.
Result<Plan> PlanCast(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.Output());
  if (input.type == output.type) return Reshaped(input.shape);
  if (output.type == ElementType::kBool) {
    return PairedWith(Opcode::kCast, Pairing::kNotEqual, input, 0);
  }
  // From floats, the reference saturates in these three types, and keeps the low bits in the
  // others.
  using enum ElementType;
  const bool saturates =
      input.is_float() && (output.type == kUint8 || output.type == kInt16 || output.type == kInt32);
  const auto kind = saturates ? Convert::Kind::kSaturatingCast : Convert::Kind::kCast;
  return Converted(Opcode::kCast,
                   Convert{kind, input.elements(), input.number_type(), output.number_type()},
                   input);
}

}  // namespace

Definitions ConversionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kQuantize, "QUANTIZE", PlanQuantize},
      Definition{kDequantize, "DEQUANTIZE", PlanDequantize},
      Definition{kCast, "CAST", PlanCast},
  };
  return kDefinitions;
}

}  // namespace trinity::model
