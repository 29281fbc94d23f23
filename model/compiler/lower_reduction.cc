// Operators that combine many elements: pools, reductions along axes, and softmax.
#include <bit>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

template <Pool::Kind kKind>
Status LowerPool(const Node& node) {
  const Value input = TRY(node.QuantizedInput(0));
  TRY(RequireRank(input, 4));
  const Options& options = node.options();
  Pool op{.kind = kKind,
          .batch = static_cast<uint32_t>(input.shape[0]),
          .channels = static_cast<uint32_t>(input.shape[3])};
  op.rows = TRY(SlideOver(input.shape[1], options.rows.taps, options.rows, options.same_padding));
  op.columns =
      TRY(SlideOver(input.shape[2], options.columns.taps, options.columns, options.same_padding));
  const Value output =
      TRY(node.QuantizedOutput({op.batch, op.rows.output, op.columns.output, op.channels}));
  TRY(RequireSameType(input, output));
  op.output = TRY(node.Activated(output));
  op.output.coding.zero_point = 0;
  return node.Emit(op, input, output);
}

// The instruction reduces one run of axes. If others lie between them, `input` is transposed.
Result<Reduce> PlanReduction(const Node& node, Value& input, const std::vector<bool>& reduced) {
  std::array<int64_t, 3> sizes{1, 1, 1};  // outer, reduced, inner
  bool one_run = true;
  for (size_t i = 0; i < reduced.size(); ++i) {
    one_run = one_run && !(reduced[i] && input.shape[i] > 1 && sizes[2] > 1);
    const size_t kept_part = sizes[1] > 1 ? 2 : 0;
    sizes[reduced[i] ? 1 : kept_part] *= input.shape[i];
  }
  if (!one_run) {
    Dims order;
    for (const bool wanted : {true, false}) {
      for (int64_t i = 0; i < input.rank(); ++i) {
        if (reduced[i] == wanted) order.push_back(i);
      }
    }
    input = TRY(
        Gather(node.builder, Opcode::kTranspose, input, View::Dense(input.shape).Permuted(order)));
    sizes = {1, sizes[1], sizes[0] * sizes[2]};
  }
  return Reduce{.outer = static_cast<uint32_t>(sizes[0]),
                .count = static_cast<uint32_t>(sizes[1]),
                .inner = static_cast<uint32_t>(sizes[2]),
                .input = input.coding()};
}

Dims ReducedShape(const Dims& input, const std::vector<bool>& reduced, bool keep_dims) {
  Dims shape;
  for (size_t i = 0; i < input.size(); ++i) {
    if (!reduced[i] || keep_dims) shape.push_back(reduced[i] ? 1 : input[i]);
  }
  return shape;
}

// The reference divides the multiplier by the count, keeping as many bits as it can.
Scale Divided(Scale scale, uint32_t count) {
  const int bits = std::min(static_cast<int>(std::bit_width(count)) - 1, 31 + scale.shift);
  return {static_cast<int32_t>((int64_t{scale.multiplier} << bits) / count), scale.shift - bits};
}

Status LowerReduction(const Node& node, Reduce::Kind kind, bool mean) {
  Value input = TRY(node.QuantizedInput(0));
  std::vector<bool> reduced(input.rank());
  for (const Dims axes = TRY(node.Integers(1)); const int64_t axis : axes) {
    reduced[TRY(AxisOf(axis, input.rank()))] = true;
  }
  const Value output =
      TRY(node.QuantizedOutput(ReducedShape(input.shape, reduced, node.options().keep_dims)));
  TRY(RequireSameType(input, output));
  Reduce op = TRY(PlanReduction(node, input, reduced));
  op.kind = kind;
  op.scale = Divided(ScaleOf(double{input.scale} / output.scale), mean ? op.count : 1);
  op.output = output.encoding();
  return node.Emit(op, input, output);
}

template <Reduce::Kind kKind, bool kMean = false>
Status LowerReduction(const Node& node) {
  return LowerReduction(node, kKind, kMean);
}

template <Reduce::Kind kKind>
Status LowerPosition(const Node& node) {
  Value input = TRY(node.QuantizedInput(0));
  std::vector<bool> reduced(input.rank());
  reduced[TRY(node.AxisInput(1, input.rank()))] = true;
  const Value output = TRY(node.Output(ReducedShape(input.shape, reduced, false)));
  if (output.type != ElementType::kInt32 && output.type != ElementType::kInt64) {
    return Unfit("its output is {}, not int32 or int64", NameOf(output.type));
  }
  Reduce op = TRY(PlanReduction(node, input, reduced));
  op.kind = kKind;
  op.output_bytes = SizeOf(output.type);
  return node.Emit(op, input, output);
}

// exp(x) for x <= 0 with 26 fraction bits; the result has 31. A polynomial gives the exponential of
// the last quarter, and each higher bit of x contributes a constant factor.
int32_t Exponential(int32_t x) {
  if (x == 0) return INT32_MAX;
  constexpr int32_t kQuarter = 1 << 24;
  constexpr int32_t kOneThird = 715827883;
  constexpr int32_t kExpOfMinusAnEighth = 1895147668;
  constexpr std::array kFactors{1672461947, 1302514674, 790015084, 290630308,
                                39332535,   720401,     242};
  const int32_t rest = (x & (kQuarter - 1)) - kQuarter;
  const int32_t u = 32 * rest + (1 << 28);
  const int32_t square = HighProduct(u, u);
  const int32_t higher = RoundingShift(HighProduct(square, square), 2) + HighProduct(square, u);
  const int32_t series = u + RoundingShift(HighProduct(higher, kOneThird) + square, 1);
  int32_t result = kExpOfMinusAnEighth + HighProduct(kExpOfMinusAnEighth, series);
  for (size_t bit = 0; bit < kFactors.size(); ++bit) {
    if (((rest - x) & (kQuarter << bit)) != 0) result = HighProduct(result, kFactors[bit]);
  }
  return result;
}

Status LowerSoftmax(const Node& node) {
  const Value input = TRY(node.QuantizedInput(0));
  const Value output = TRY(node.QuantizedOutput(input.shape));
  const double step = double{node.options().factor} * input.scale * 0x1p26;
  if (input.rank() == 0 || !(step > 1)) {
    return Unfit("its input is a scalar, or its beta too small");
  }
  const Scale scale = ScaleOf(step);
  std::array<int32_t, 256> exponentials{};
  for (int32_t distance = 0; distance <= std::min((31 << 26) >> scale.shift, 255); ++distance) {
    exponentials[distance] = Exponential(Rescale(-distance, scale));
  }
  const auto depth = static_cast<uint32_t>(input.shape.back());
  const Softmax op{input.elements() / depth, depth, input.coding().is_signed,
                   output.coding().is_signed};
  return node.Emit(op, input, output, BytesOf(exponentials));
}

}  // namespace

std::span<const Lowering> ReductionLowerings() {
  using enum Reduce::Kind;
  static constexpr std::array kLowerings{
      Lowering{"AVERAGE_POOL_2D", Opcode::kAveragePool, LowerPool<Pool::Kind::kAverage>},
      Lowering{"MAX_POOL_2D", Opcode::kMaxPool, LowerPool<Pool::Kind::kMaximum>},
      Lowering{"MEAN", Opcode::kReduceMean, LowerReduction<kSum, true>},
      Lowering{"SUM", Opcode::kReduceMean, LowerReduction<kSum>},
      Lowering{"REDUCE_MAX", Opcode::kMaxPool, LowerReduction<kMaximum>},
      Lowering{"REDUCE_MIN", Opcode::kMaxPool, LowerReduction<kMinimum>},
      Lowering{"ARG_MAX", Opcode::kArgMax, LowerPosition<kArgMax>},
      Lowering{"ARG_MIN", Opcode::kArgMax, LowerPosition<kArgMin>},
      Lowering{"SOFTMAX", Opcode::kSoftmax, LowerSoftmax},
  };
  return kLowerings;
}

}  // namespace trinity::model
