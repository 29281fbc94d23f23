// Functions of each row as a whole, where a row runs along the last axis.
#include <cmath>

#include "compiler/operators/definitions.h"
#include "compiler/operators/real.h"
#include "emul/sim/reference/functions.h"

namespace trinity::model {
namespace {

Result<Normalize> RowsOf(Normalize::Kind kind, const Form& input, const Form& output) {
  if (!input.is_float() && !input.is_quantized()) return LacksType(input);
  if (input.rank() == 0) return Unfit("its input is a scalar");
  return Normalize{.kind = kind,
                   .rows = Narrow(Elements(std::span(input.shape).first(input.rank() - 1))),
                   .depth = Narrow(input.shape.back()),
                   .input = input.wide_coding(),
                   .input_scale = input.is_float() ? 1 : input.scale,
                   .output = output.number_type()};
}

Result<Plan> ByteSoftmax(const Normalize& rows, const Form& input, const Form& output) {
  const double step = double{rows.beta} * input.scale * 0x1p26;
  if (!(step > 1)) return Unfit("its beta is too small");
  const Scale scale = ScaleNear(step);
  std::array<int32_t, 256> exponentials{};
  for (int32_t distance = 0; distance <= std::min((31 << 26) >> scale.shift, 255); ++distance) {
    exponentials[distance] = sim::Exponential(Rescale(-distance, scale));
  }
  const ByteView table = BytesOf(exponentials);
  const Softmax softmax{rows.rows, rows.depth, input.coding().is_signed, output.coding().is_signed};
  return OneInstruction(Plan::Kind::kGeneral, Opcode::kSoftmax, softmax, input.shape,
                        {table.begin(), table.end()});
}

Result<Plan> PlanSoftmax(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(input.has_8_bits() ? op.Output() : op.OutputLike(input));
  Normalize rows = TRY(RowsOf(Normalize::Kind::kSoftmax, input, output));
  rows.beta = op.options<SoftmaxOptions>().beta;
  if (op.is_real() && input.is_quantized()) {
    TRY(RequireQuantizedOutput(output));
    if (!(rows.beta >= 0)) return Unfit("its beta is {}", rows.beta);
    const RealCoding logits{input.wide_coding(), input.scale * rows.beta};
    return OneInstruction(Plan::Kind::kGeneral, Opcode::kSoftmax,
                          RealSoftmax{rows.rows, rows.depth, logits, RealEncodingOf(output)},
                          input.shape);
  }
  if (input.has_8_bits()) {
    TRY(RequireQuantizedOutput(output));
    if (output.has_8_bits()) return ByteSoftmax(rows, input, output);
    TRY(RequireCoding(output, 0x1p-16F, INT16_MIN));
  } else if (!input.is_float()) {
    TRY(RequireCoding(output, 0x1p-15F, 0));
  }
  return OneInstruction(Plan::Kind::kGeneral, Opcode::kSoftmax, rows, input.shape);
}

// Of 8 bits, the output has steps of `scale`, and its zero `zero_steps` above the lowest value.
Result<Plan> PlanRows(const Operator& op, Opcode opcode, Normalize::Kind kind, float scale,
                      int32_t zero_steps) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.OutputLike(input));
  const Normalize rows = TRY(RowsOf(kind, input, output));
  if (!input.is_float()) {
    if (!input.has_8_bits()) return LacksType(input);
    TRY(RequireCoding(output, scale, output.coding().lowest() + zero_steps));
  }
  return OneInstruction(Plan::Kind::kGeneral, opcode, rows, input.shape);
}

Result<Plan> PlanLogSoftmax(const Operator& op) {
  return PlanRows(op, Opcode::kLogSoftmax, Normalize::Kind::kLogSoftmax, 1.0F / 16, 255);
}

Result<Plan> PlanUnitLength(const Operator& op) {
  return PlanRows(op, Opcode::kL2Normalize, Normalize::Kind::kUnitLength, 1.0F / 128, 128);
}

Result<LocalResponse::Numbers> RealNumbersOf(const Form& form) {
  if (form.is_float()) return LocalResponse::Numbers{};
  if (!form.is_quantized()) return LacksType(form);
  if (form.scale == 0) return Unfit("a tensor has the scale 0");
  return LocalResponse::Numbers{form.wide_coding(), form.scale};
}

// The converter leaves it in floats. Fuse gives it the quantized tensors on either side.
Result<Plan> PlanLocalResponse(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const auto options = op.options<LocalResponseOptions>();
  TRY(RequireRank(input, 4));
  if (options.before < 0 || options.beyond < 0) return Unfit("its radius is negative");
  const LocalResponse operation{.rows = Narrow(Elements(std::span(input.shape).first(3))),
                                .depth = Narrow(input.shape[3]),
                                .before = Narrow(options.before),
                                .beyond = Narrow(options.beyond),
                                .bias = options.bias,
                                .alpha = options.alpha,
                                .beta = options.beta,
                                .input = TRY(RealNumbersOf(input)),
                                .output = TRY(RealNumbersOf(TRY(op.OutputLike(input))))};
  return OneInstruction(Plan::Kind::kAtRunTime, LocalResponse::kOpcode, operation, input.shape);
}

}  // namespace

Definitions NormalizationDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kSoftmax, "SOFTMAX", PlanSoftmax, 1, Holds<SoftmaxOptions>},
      Definition{kLocalResponse, "LOCAL_RESPONSE_NORMALIZATION", PlanLocalResponse, 1,
                 Holds<LocalResponseOptions>},
      Definition{kLogSoftmax, "LOG_SOFTMAX", PlanLogSoftmax},
      Definition{kL2Normalization, "L2_NORMALIZATION", PlanUnitLength},
  };
  return kDefinitions;
}

}  // namespace trinity::model
