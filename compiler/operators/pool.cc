// The maximum or the mean of each window of a picture.
#include <cfloat>

#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"
#include "compiler/operators/real.h"
#include "compiler/operators/window.h"

namespace trinity::model {
namespace {

// How far the windows reach along an axis, margins included.
int64_t ReachOf(const Slide& slide) {
  return std::max<int64_t>(int64_t{slide.output - 1} * slide.stride + slide.taps,
                           int64_t{slide.padding} + slide.input);
}

// [row tap][column tap][batch][row][column][channel], with `filler` for taps outside the picture.
Result<Value> WindowsOf(Emitter& out, const Value& input, const WidePool& pool, float filler) {
  const Value padded = TRY(out.NewValue(
      input.WithShape({pool.batch, ReachOf(pool.rows), ReachOf(pool.columns), pool.channels})));
  const View whole = View::Dense(padded.shape);
  TRY(out.Fill(Opcode::kPad, out.NewScalar(input, filler), padded));
  TRY(out.Move(Opcode::kPad, input, View::Dense(input.shape), padded,
               whole.Sliced(1, pool.rows.padding, pool.rows.input)
                   .Sliced(2, pool.columns.padding, pool.columns.input)));
  View windows = whole.Sliced(1, 0, pool.rows.output, pool.rows.stride)
                     .Sliced(2, 0, pool.columns.output, pool.columns.stride);
  windows.shape.insert(windows.shape.begin(), {pool.rows.taps, pool.columns.taps});
  windows.strides.insert(windows.strides.begin(), {whole.strides[1], whole.strides[2]});
  return out.Gather(Opcode::kTranspose, padded, windows);
}

// For each position along an axis, how many taps fall inside the picture.
Value TapCounts(Emitter& out, const Slide& slide, Dims shape) {
  std::vector<float> counts(slide.output);
  for (int64_t i = 0; i < slide.output; ++i) {
    counts[i] = static_cast<float>(std::min<int64_t>(slide.Source(i, slide.taps), slide.input) -
                                   std::max<int64_t>(slide.Source(i, 0), 0));
  }
  Value value = out.NewConstant(std::as_bytes(std::span(counts)), ElementType::kFloat32);
  value.shape = std::move(shape);
  return value;
}

// No instruction pools floats, so the windows are written out and then reduced.
Status EmitFloatPool(Emitter& out, Opcode opcode, const WidePool& pool, Limits limits) {
  const bool averages = pool.kind == Pool::Kind::kAverage;
  const Value output = out.Output();
  Value input = out.Input(0);
  if (!averages) input = TRY(ForExtremeSearch(out, opcode, input, true));
  const Value windows = TRY(WindowsOf(out, input, pool, averages ? 0 : -FLT_MAX));
  const Value reduced = TRY(out.NewValue(output));
  const WideReduce reduce{.kind = averages ? WideReduce::Kind::kSum : WideReduce::Kind::kMaximum,
                          .count = pool.rows.taps * pool.columns.taps,
                          .inner = output.elements(),
                          .input = output.wide_coding(),
                          .output = {output.wide_coding()}};
  TRY(out.Emit(opcode, reduce, {.input = windows, .output = reduced}));
  if (!averages) return EmitPlain(out, opcode, Pairing::kMaximum, reduced, reduced, output, limits);
  const Value down = TapCounts(out, pool.rows, {pool.rows.output, 1, 1});
  const Value across = TapCounts(out, pool.columns, {pool.columns.output, 1});
  const Value counts =
      TRY(out.NewValue(output.WithShape({pool.rows.output, pool.columns.output, 1})));
  TRY(EmitPlain(out, opcode, Pairing::kMultiply, down, across, counts));
  return EmitPlain(out, opcode, Pairing::kDivide, reduced, counts, output, limits);
}

template <Opcode kOpcode, Pool::Kind kKind>
Result<Plan> PlanPool(const Operator& op) {
  const auto options = op.options<PoolOptions>();
  const Form input = TRY(op.Input(0));
  if (!input.is_float()) TRY(RequireQuantized(input, "an input"));
  const Form output = TRY(op.OutputLike(input));
  TRY(RequireRank(input, 4));
  const Window window{options.padding == Padding::kSame,
                      {options.window.rows, options.stride.rows},
                      {options.window.columns, options.stride.columns}};
  const Limits limits = TRY(FusedActivation(options.activation));
  WidePool pool{.kind = kKind,
                .batch = Narrow(input.shape[0]),
                .rows = TRY(SlideOver(input.shape[1], window.rows, window.same_padding)),
                .columns = TRY(SlideOver(input.shape[2], window.columns, window.same_padding)),
                .channels = Narrow(input.shape[3])};
  const Dims shape{pool.batch, pool.rows.output, pool.columns.output, pool.channels};
  if (input.is_float()) {
    if (std::max(shape[1], shape[2]) > kMaxTabulatedSide) {
      return Unfit("it gives more than {} rows or columns of floats", kMaxTabulatedSide);
    }
    return Plan{{shape},
                [=](Emitter& out) { return EmitFloatPool(out, kOpcode, pool, Finite(limits)); }};
  }
  if (kKind == Pool::Kind::kAverage && op.is_real() && !input.CodedLike(output)) {
    const RealAverage average{pool.batch,    pool.rows,           pool.columns,
                              pool.channels, RealCodingOf(input), RealEncodingOf(output, limits)};
    return OneInstruction(Plan::Kind::kAtRunTime, kOpcode, average, shape);
  }
  // The reference pools the stored numbers as they are.
  pool.output = Limited(output, limits);
  pool.output.coding.zero_point = 0;
  Operation operation = pool;
  if (input.has_8_bits()) {
    operation =
        Pool{kKind, pool.batch, pool.rows, pool.columns, pool.channels, ForBytes(pool.output)};
  }
  return OneInstruction(Plan::Kind::kAtRunTime, kOpcode, operation, shape);
}

}  // namespace

Definitions PoolDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kAveragePool2d, "AVERAGE_POOL_2D",
                 PlanPool<Opcode::kAveragePool, Pool::Kind::kAverage>, 1, Holds<PoolOptions>},
      Definition{kMaxPool2d, "MAX_POOL_2D", PlanPool<Opcode::kMaxPool, Pool::Kind::kMaximum>, 1,
                 Holds<PoolOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
