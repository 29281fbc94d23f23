// Products of matrices. With constant weights they are convolutions along one row of pixels.
#include "compiler/operators/definitions.h"
#include "compiler/operators/filter.h"
#include "compiler/operators/quantization.h"

namespace trinity::model {
namespace {

Plan WithConstantWeights(const Filter& filter, const WeightOrder& order, uint32_t depth,
                         const WideEncoding& encoding, const Dims& shape) {
  const uint32_t rows = filter.input.elements() / depth;
  const WideConvolution convolution{.columns = {.input = rows, .output = rows},
                                    .input_channels = depth,
                                    .output_channels = Narrow(filter.channels),
                                    .output = encoding};
  auto emit = [=](Emitter& out) {
    return EmitConvolution(out, Opcode::kConvolution, convolution, filter, order, out.Input(0),
                           out.Output());
  };
  return {{shape}, std::move(emit), Plan::Kind::kAtRunTime};
}

Result<Plan> PlanFullyConnected(const Operator& op) {
  const auto options = op.options<FullyConnectedOptions>();
  const Form input = TRY(op.QuantizedInput(0));
  const Filter filter =
      TRY(ReadFilter(op, input, {.kind = Filter::Kind::kMatrix, .bias_type = options.bias_type}));
  const WideEncoding encoding = Limited(filter.output, TRY(FusedActivation(options.activation)));

  const uint32_t depth = Narrow(filter.weights.shape[1]);
  const uint32_t rows = input.elements() / depth;
  if (input.elements() % depth != 0) return Mismatch(filter);
  Dims shape{rows, filter.channels};
  if (options.keeps_axes) {
    if (input.rank() == 0 || input.shape.back() != depth) return Mismatch(filter);
    shape = input.shape;
    shape.back() = filter.channels;
  }
  if (op.IsConstant(1)) {
    return WithConstantWeights(filter, WeightOrder::Strided(depth, 1), depth, encoding, shape);
  }
  const WideCoding weights{Form{{}, filter.weights.type}.number_type(),
                           static_cast<int32_t>(filter.weights.zero_point(0))};
  const MatrixProduct product{.rows = rows,
                              .depth = depth,
                              .columns = Narrow(filter.channels),
                              .first = {.coding = input.wide_coding()},
                              .second = {.coding = weights, .transposed = 1},
                              .has_panels = 1,
                              .accumulator = filter.accumulator,
                              .output = encoding};
  auto emit = [=](Emitter& out) {
    return out.Emit(MatrixProduct::kOpcode, product,
                    {out.Input(0), out.Input(1), out.NewWeights(product, PanelHeadersOf(filter)),
                     out.Output()});
  };
  return Plan{{shape}, std::move(emit), Plan::Kind::kAtRunTime};
}

// One side of a BATCH_MATMUL.
struct Matrices {
  Dims batch;
  int64_t rows;  // these two are after any transposition
  int64_t columns;
};

Result<Matrices> MatricesOf(const Form& form, bool transposed) {
  if (form.rank() < 2) return Unfit("an input of shape {} is no matrix", ShapeText(form.shape));
  const auto last = form.shape.end() - 1;
  return Matrices{
      {form.shape.begin(), last - 1}, last[transposed ? 0 : -1], last[transposed ? -1 : 0]};
}

Result<Plan> PlanBatchMatMul(const Operator& op) {
  const Form first = TRY(op.QuantizedInput(0));
  const Form second = TRY(op.QuantizedInput(1));
  TRY(RequireSameType(first, second));
  const bool unscaled = TRY(op.Output()).type == ElementType::kInt32 && first.has_8_bits();
  const Form output = TRY(unscaled ? op.Output() : op.OutputLike(first));
  const bool turns_first = op.options<BatchMatMulOptions>().transposes_first;
  const bool turns_second = op.options<BatchMatMulOptions>().transposes_second;
  const Matrices left = TRY(MatricesOf(first, turns_first));
  const Matrices right = TRY(MatricesOf(second, turns_second));
  if (left.columns != right.rows || left.columns == 0) {
    return Unfit("matrices of shapes {} and {} cannot be multiplied", ShapeText(first.shape),
                 ShapeText(second.shape));
  }
  const Dims batch = TRY(BroadcastShape(left.batch, right.batch));
  Dims shape = batch;
  shape.insert(shape.end(), {left.rows, right.columns});

  if (op.IsConstant(1) && Elements(right.batch) == 1 && first.has_8_bits() && !turns_first &&
      !unscaled) {
    const Tensor* weights = TRY(op.Constant(1));
    const Filter filter{*weights, std::nullopt, right.columns, first, output};
    const WeightOrder order =
        turns_second ? WeightOrder::Strided(right.rows, 1) : WeightOrder::Strided(1, right.columns);
    return WithConstantWeights(filter, order, Narrow(left.columns), {output.wide_coding()}, shape);
  }
  MatrixProduct product{.batch = Narrow(Elements(batch)),
                        .rows = Narrow(left.rows),
                        .depth = Narrow(left.columns),
                        .columns = Narrow(right.columns),
                        .first = {.coding = first.wide_coding(), .transposed = turns_first},
                        .second = {.coding = second.wide_coding(), .transposed = turns_second},
                        .accumulator = Accumulator::kUnscaled,
                        .output = {output.wide_coding()}};
  if (!unscaled) {
    product.scale = ScaleNear(double{first.scale * second.scale} / output.scale);
    product.accumulator = first.has_8_bits() ? Accumulator::k32Bits : Accumulator::k64Bits;
  }
  auto emit = [=](Emitter& out) mutable -> Status {
    Value a = out.Input(0);
    Value b = out.Input(1);
    a.shape = left.batch;
    b.shape = right.batch;
    product.first.matrices = TRY(out.SpreadOver(batch, a, left.rows * left.columns));
    product.second.matrices = TRY(out.SpreadOver(batch, b, right.rows * right.columns));
    return out.Emit(MatrixProduct::kOpcode, product,
                    {.input = a, .second = b, .output = out.Output()});
  };
  return Plan{{shape}, std::move(emit), Plan::Kind::kAtRunTime};
}

}  // namespace

Definitions MatrixDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kFullyConnected, "FULLY_CONNECTED", PlanFullyConnected, 3,
                 Holds<FullyConnectedOptions>},
      Definition{kBatchMatMul, "BATCH_MATMUL", PlanBatchMatMul, 2, Holds<BatchMatMulOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
