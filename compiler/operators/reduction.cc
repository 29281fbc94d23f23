// Operators that combine the elements along some axes.
#include <bit>
#include <cmath>

#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"
#include "compiler/operators/real.h"

namespace trinity::model {
namespace {

// The instructions reduce one run of axes. If others lie between those, a transposition is first.
struct Reduction {
  Form input;
  Form output;
  std::optional<View> transposed;
  WideReduce operation;  // with its sizes and codings
};

Result<Reduction> ArrangeReduction(const Form& input, Form output, const Dims& axes,
                                   bool keeps_axes) {
  std::vector<bool> reduced(input.rank());
  for (const int64_t axis : axes) {
    // The reference lets a scalar be reduced along any axis.
    if (input.rank() > 0) reduced[TRY(AxisOf(axis, input.rank()))] = true;
  }
  std::array<int64_t, 3> sizes{1, 1, 1};  // outer, reduced, inner
  bool one_run = true;
  Dims order;
  for (size_t i = 0, count = 0; i < reduced.size(); ++i) {
    one_run = one_run && !(reduced[i] && input.shape[i] > 1 && sizes[2] > 1);
    const size_t kept_part = sizes[1] > 1 ? 2 : 0;
    sizes[reduced[i] ? 1 : kept_part] *= input.shape[i];
    order.insert(reduced[i] ? order.begin() + static_cast<ptrdiff_t>(count++) : order.end(),
                 static_cast<int64_t>(i));
    if (!reduced[i] || keeps_axes) output.shape.push_back(reduced[i] ? 1 : input.shape[i]);
  }
  if (sizes[1] == 0 && Elements(output.shape) != 0) return Unfit("it reduces an empty axis");
  Reduction reduction{input, output};
  if (!one_run) {
    reduction.transposed = View::Dense(input.shape).Permuted(order);
    sizes = {1, sizes[1], sizes[0] * sizes[2]};
  }
  reduction.operation = {.outer = Narrow(sizes[0]),
                         .count = Narrow(std::max<int64_t>(sizes[1], 1)),
                         .inner = Narrow(sizes[2]),
                         .input = input.wide_coding(),
                         .output = {output.wide_coding()}};
  return reduction;
}

Result<Reduction> ReadReduction(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.OutputLike(input));
  return ArrangeReduction(input, output, TRY(op.Integers(1)),
                          op.options<ReductionOptions>().keeps_axes);
}

Plan ReducedBy(Opcode opcode, const Reduction& reduction, const Operation& operation) {
  auto emit = [opcode, operation, view = reduction.transposed](Emitter& out) -> Status {
    using enum WideReduce::Kind;
    Value input = out.Input(0);
    const auto* wide = std::get_if<WideReduce>(&operation);
    if (input.is_float() && wide != nullptr && (wide->kind == kMaximum || wide->kind == kMinimum)) {
      input = TRY(ForExtremeSearch(out, opcode, input, wide->kind == kMaximum));
    }
    if (view) input = TRY(out.Gather(Opcode::kTranspose, input, *view));
    return out.Emit(opcode, operation, {.input = input, .output = out.Output()});
  };
  return {{reduction.output.shape}, std::move(emit)};
}

// For 8 bits there is a quicker instruction, of `byte_kind`.
Plan Reduced(Opcode opcode, const Reduction& reduction, WideReduce::Kind kind,
             std::optional<Reduce::Kind> byte_kind = std::nullopt) {
  WideReduce wide = reduction.operation;
  wide.kind = kind;
  Operation operation = wide;
  if (byte_kind && reduction.input.has_8_bits()) {
    const Form& output = reduction.output;
    operation = Reduce{.kind = *byte_kind,
                       .outer = wide.outer,
                       .count = wide.count,
                       .inner = wide.inner,
                       .output_bytes = Narrow(SizeOf(output.type)),
                       .input = reduction.input.coding(),
                       .scale = wide.scale,
                       .output = output.has_8_bits() ? output.encoding() : Encoding{}};
  }
  return ReducedBy(opcode, reduction, operation);
}

// Whether a sum of 32 bits holds any input, also once it is in the output's steps.
bool FitsIn32Bits(const Reduction& reduction) {
  const double gain = std::max(1.0, double{reduction.input.scale} / reduction.output.scale);
  return gain * reduction.operation.count * (reduction.input.has_8_bits() ? 0x1p8 : 0x1p16) <
         0x1p30;
}

// The mean of one long window. A sum is the mean of numbers that are `count` times as large.
Plan RealTotal(const Reduction& reduction, bool is_sum) {
  const WideReduce& sizes = reduction.operation;
  RealAverage average{.batch = sizes.outer,
                      .columns = {.input = sizes.count, .taps = sizes.count},
                      .channels = sizes.inner,
                      .input = RealCodingOf(reduction.input),
                      .output = RealEncodingOf(reduction.output)};
  if (is_sum) average.input.scale *= static_cast<float>(sizes.count);
  return ReducedBy(Opcode::kReduceMean, reduction, average);
}

// The reference divides the multiplier by the count, keeping as many bits as it can.
Scale Divided(Scale scale, uint32_t count) {
  const int bits = std::min(static_cast<int>(std::bit_width(count)) - 1, 31 + scale.shift);
  return {static_cast<int32_t>((int64_t{scale.multiplier} << bits) / count), scale.shift - bits};
}

template <WideReduce::Kind kKind>
Result<Plan> PlanTotal(const Operator& op) {
  Reduction reduction = TRY(ReadReduction(op));
  // TensorFlow Lite adds int16 as they are stored, and lets the sum wrap.
  const bool is_stored_sum = kKind == WideReduce::Kind::kSum && !reduction.input.has_8_bits() &&
                             reduction.input.is_quantized() && reduction.input.zero_point == 0 &&
                             reduction.input.CodedLike(reduction.output);
  if (op.is_real() && reduction.input.is_quantized() &&
      (is_stored_sum || !FitsIn32Bits(reduction))) {
    return RealTotal(reduction, kKind == WideReduce::Kind::kSum);
  }
  if (IsPlainNumber(reduction.input) || is_stored_sum) {
    return Reduced(Opcode::kReduceMean, reduction, kKind);
  }
  if (!reduction.input.is_quantized()) return LacksType(reduction.input);
  reduction.operation.scale =
      Divided(ScaleNear(double{reduction.input.scale} / reduction.output.scale),
              kKind == WideReduce::Kind::kMean ? reduction.operation.count : 1);
  return Reduced(Opcode::kReduceMean, reduction, WideReduce::Kind::kScaledSum, Reduce::Kind::kSum);
}

Result<Plan> PlanProduct(const Operator& op) {
  Reduction reduction = TRY(ReadReduction(op));
  if (IsPlainNumber(reduction.input)) {
    return Reduced(Opcode::kReduceProduct, reduction, WideReduce::Kind::kProduct);
  }
  if (!reduction.input.is_quantized()) return LacksType(reduction.input);
  const double share = std::pow(double{reduction.output.scale}, 1.0 / reduction.operation.count);
  reduction.operation.scale = ScaleNear(reduction.input.scale / share);
  return Reduced(Opcode::kReduceProduct, reduction, WideReduce::Kind::kScaledProduct);
}

template <bool kHighest>
Result<Plan> PlanExtremeOfAxes(const Operator& op) {
  const Reduction reduction = TRY(ReadReduction(op));
  return Reduced(Opcode::kMaxPool, reduction,
                 kHighest ? WideReduce::Kind::kMaximum : WideReduce::Kind::kMinimum,
                 kHighest ? Reduce::Kind::kMaximum : Reduce::Kind::kMinimum);
}

template <bool kHighest>
Result<Plan> PlanPosition(const Operator& op) {
  const Form input = TRY(op.Input(0));
  const Form output = TRY(op.Output());
  if (output.type != ElementType::kInt32 && output.type != ElementType::kInt64) {
    return Unfit("its output is {}, not int32 or int64", NameOf(output.type));
  }
  const int64_t axis = TRY(op.Integer(1));
  return Reduced(Opcode::kArgMax, TRY(ArrangeReduction(input, output, {axis}, false)),
                 kHighest ? WideReduce::Kind::kArgMax : WideReduce::Kind::kArgMin,
                 kHighest ? Reduce::Kind::kArgMax : Reduce::Kind::kArgMin);
}

Result<Plan> PlanRunningSum(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  if (!IsPlainNumber(input)) return LacksType(input);
  const size_t axis = TRY(AxisOf(TRY(op.Integer(1)), input.rank()));
  const std::span sizes(input.shape);
  const RunningSum sum{.type = input.number_type(),
                       .outer = Narrow(Elements(sizes.first(axis))),
                       .count = Narrow(sizes[axis]),
                       .inner = Narrow(Elements(sizes.subspan(axis + 1))),
                       .exclusive = op.options<CumsumOptions>().exclusive,
                       .backwards = op.options<CumsumOptions>().backwards};
  return OneInstruction(Plan::Kind::kGeneral, RunningSum::kOpcode, sum, input.shape);
}

}  // namespace

Definitions ReductionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kMean, "MEAN", PlanTotal<WideReduce::Kind::kMean>, 2, Holds<ReductionOptions>},
      Definition{kSum, "SUM", PlanTotal<WideReduce::Kind::kSum>, 2, Holds<ReductionOptions>},
      Definition{kReduceProd, "REDUCE_PROD", PlanProduct, 2, Holds<ReductionOptions>},
      Definition{kReduceMax, "REDUCE_MAX", PlanExtremeOfAxes<true>, 2, Holds<ReductionOptions>},
      Definition{kReduceMin, "REDUCE_MIN", PlanExtremeOfAxes<false>, 2, Holds<ReductionOptions>},
      Definition{kReduceAny, "REDUCE_ANY", PlanExtremeOfAxes<true>, 2, Holds<ReductionOptions>},
      Definition{kReduceAll, "REDUCE_ALL", PlanExtremeOfAxes<false>, 2, Holds<ReductionOptions>},
      Definition{kArgMax, "ARG_MAX", PlanPosition<true>, 2},
      Definition{kArgMin, "ARG_MIN", PlanPosition<false>, 2},
      Definition{kCumsum, "CUMSUM", PlanRunningSum, 2, Holds<CumsumOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
