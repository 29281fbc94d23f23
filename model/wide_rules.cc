// The rules of model/wide_operations.h and model/network_operations.h.
#include <cmath>

#include "model/rules.h"

namespace trinity::model {

void Rules::Check(const WideCoding& coding, NumberType widest) {
  Check(coding.type);
  Require(coding.type <= widest, "an operand has a type that the operation does not take");
  Require(coding.zero_point >= coding.lowest() && coding.zero_point <= coding.highest(),
          "a zero point is outside its type");
}

void Rules::Check(const WideEncoding& output, NumberType widest) {
  Check(output.coding, widest);
  Require(output.coding.lowest() <= output.low && output.low <= output.high &&
              output.high <= output.coding.highest(),
          "the output's limits are crossed, or outside its type");
}

void Rules::Check(Spread spread, uint64_t count) {
  Require(Elements({spread.period, spread.repeat}) <= count, "a period exceeds the count");
}

void Rules::Check(const WideConvolution& op) {
  Check(op.rows);
  Check(op.columns);
  Check(op.input, NumberType::kInt16);
  Check(op.output, NumberType::kInt32);
  Check(Coding{1, op.weight_zero_point});
  Known(op.accumulator, Accumulator::kUnscaled);
  if (op.groups == 0 || op.input_channels % op.groups != 0 || op.output_channels % op.groups != 0) {
    return Require(false, "the groups do not divide the channels");
  }
  Elements({op.batch, op.rows.input, op.columns.input, op.input_channels});
  Multiplications(Elements({op.batch, op.rows.output, op.columns.output, op.output_channels}),
                  Elements({op.rows.taps, op.columns.taps, op.channels_per_tap()}));
}

void Rules::Check(const MatrixProduct& op) {
  for (const MatrixProduct::Input& input : {op.first, op.second}) {
    Check(input.matrices, op.batch);
    Check(input.coding, NumberType::kInt16);
    Flag(input.transposed);
  }
  Elements({op.first.matrices.period, op.rows, op.depth});
  Elements({op.second.matrices.period, op.depth, op.columns});
  Multiplications(Elements({op.batch, op.rows, op.columns}), op.depth);
  Flag(op.has_panels);
  Check(op.scale);
  Known(op.accumulator, Accumulator::kUnscaled);
  Check(op.output, NumberType::kInt32);
}

void Rules::Check(const WidePool& op) {
  Check(Pool{op.kind, op.batch, op.rows, op.columns, op.channels});
  Check(op.output, NumberType::kInt16);
  Require(op.output.coding.type == NumberType::kInt16 && op.output.coding.zero_point == 0,
          "a wide pool is not int16, or has a zero point");
}

void Rules::Check(const WideReduce& op) {
  using enum WideReduce::Kind;
  Known(op.kind, kScaledProduct);
  Known(op.accumulator, Accumulator::kUnscaled);
  Elements({op.outer, op.count, op.inner});
  Check(op.scale);
  const NumberType output = op.output.coding.type;
  if (op.kind >= kScaledSum) {
    Check(op.input, NumberType::kInt16);
    return Check(op.output, NumberType::kInt32);
  }
  Check(op.input.type);
  Require(op.kind >= kArgMax ? output == NumberType::kInt32 || output == NumberType::kInt64
                             : output == op.input.type,
          "a reduction's output has the wrong type");
}

void Rules::Check(const RunningSum& op) {
  Check(op.type);
  Elements({op.outer, op.count, op.inner});
  Flag(op.exclusive);
  Flag(op.backwards);
}

void Rules::Check(const WideResize& op) {
  Check(op.type);
  Require(op.type == NumberType::kInt16 || op.type == NumberType::kFloat32,
          "a wide resize is neither int16 nor float32");
  Elements({op.batch, op.input_rows, op.input_columns, op.channels});
  Elements({op.batch, op.output_rows, op.output_columns, op.channels});
}

void Rules::Check(const QuantizedBinary& op) {
  Known(op.kind, Pairing::kDivide);
  for (const QuantizedBinary::Input& input : {op.first, op.second}) {
    Check(input.elements, Elements({op.count}));
    Check(input.coding, NumberType::kInt16);
    Check(input.scale);
  }
  Require(op.headroom <= 22, "the headroom exceeds 22 bits");
  Check(op.scale);
  Check(op.output, NumberType::kInt16);
}

void Rules::Check(const PlainBinary& op) {
  Known(op.kind, Pairing::kExclusiveOr);
  Check(op.type);
  Check(op.first, Elements({op.count}));
  Check(op.second, op.count);
  Require(op.low <= op.high, "the output's limits are crossed");
  Require(op.kind != Pairing::kExclusiveOr || op.type != NumberType::kFloat32,
          "an exclusive or takes integers only");
}

void Rules::Check(const PlainUnary& op) {
  Known(op.kind, PlainUnary::Kind::kHardSwish);
  Elements({op.count});
}

void Rules::Check(const Requantize& op) {
  Elements({op.count});
  Check(op.input, NumberType::kInt32);
  Check(op.scale);
  Check(op.negative_scale);
  Flag(op.mirror);
  Check(op.output, NumberType::kInt32);
}

void Rules::Check(const Convert& op) {
  Known(op.kind, Convert::Kind::kDequantize);
  Elements({op.count});
  Check(op.input);
  Check(op.output);
  if (op.kind == Convert::Kind::kCast) return;
  const bool quantizes = op.kind == Convert::Kind::kQuantize;
  Check(op.scale);
  Check(WideCoding{quantizes ? op.output : op.input, op.zero_point}, NumberType::kInt16);
  Require((quantizes ? op.input : op.output) == NumberType::kFloat32,
          "the real numbers are not float32");
}

void Rules::Check(const Curve& op) {
  Known(op.kind, Curve::Kind::kTanh);
  Elements({op.count});
  Check(op.input_scale);
}

void Rules::Check(const Normalize& op) {
  Known(op.kind, Normalize::Kind::kUnitLength);
  Elements({op.rows, op.depth});
  Check(op.input, NumberType::kFloat32);
  Check(op.output);
  const NumberType input = op.input.type;
  const bool softmax = op.kind == Normalize::Kind::kSoftmax;
  const bool from_bytes = input <= NumberType::kInt8;
  const bool taken =
      from_bytes || input == NumberType::kFloat32 || (softmax && input == NumberType::kInt16);
  Require(taken && (softmax && from_bytes ? op.output <= NumberType::kInt16 : op.output == input),
          "an operand has a type that the operation does not take");
  if (input == NumberType::kFloat32) return;
  Check(op.input_scale);
  Check(op.beta);
  Require(!from_bytes || op.kind == Normalize::Kind::kUnitLength ||
              double{op.input_scale} * (softmax ? op.beta : 1) > 0x1p-26,
          "the input's scale is too small for a softmax");
}

void Rules::Check(const Choose& op) {
  Check(op.type);
  for (const Spread spread : {op.first, op.second, op.condition}) {
    Check(spread, Elements({op.count}));
  }
}

void Rules::Check(const IndexedCopy& op) {
  Check(op.index_type);
  Require(op.index_type >= NumberType::kInt16 && op.index_type <= NumberType::kInt64,
          "the indices are not int16, int32 or int64");
  Require(op.rank >= 1 && op.rank <= op.sizes.size(), "an index has no axes, or more than 8");
  uint64_t bytes = Elements({op.batch, op.outer, op.run});
  Elements({bytes, op.count});
  Elements({op.batch, op.count, op.rank});
  for (size_t axis = 0; axis < op.sizes.size(); ++axis) {
    bytes = Elements({bytes, op.sizes[axis]});
    Require(axis < op.rank || op.sizes[axis] == 1, "an axis has no index");
  }
}

void Rules::Check(const TopPositions& op) {
  Check(op.type);
  Elements({op.rows, op.depth});
  Require(op.count >= 1 && op.count <= op.depth, "it asks for no numbers, or more than a row has");
}

void Rules::Check(const Lstm& op) {
  for (const uint32_t flag : {op.time_major, op.coupled, op.normalizes, op.projects}) Flag(flag);
  Require(op.projects != 0 || op.outputs == op.cells, "an LSTM has not one output for each cell");
  const uint64_t steps = Elements({op.batch, op.steps});
  for (const uint32_t size : {op.inputs, op.outputs}) Elements({size});
  Elements({steps, uint64_t{op.inputs} + op.outputs});
  Elements({op.batch, op.cells});
  Multiplications(steps,
                  Elements({op.gates.size() + 1, op.cells, uint64_t{op.inputs} + op.outputs}));
  for (const Lstm::Gate& gate : op.gates) {
    for (const Scale scale : {gate.input, gate.recurrent, gate.peephole, gate.norm}) Check(scale);
  }
  Check(op.hidden_scale);
  Check(op.projection_scale);
  Require(op.hidden_zero_point >= -128 && op.hidden_zero_point <= 128,
          "a zero point is outside its type");
  Check(Coding{1, op.output_zero_point});
  Require(op.cell_fraction_bits >= 9 && op.cell_fraction_bits <= 15,
          "an LSTM's cells have not 9 to 15 fraction bits");
  Require(op.cell_limit >= 0 && op.projection_limit >= 0, "a limit is negative");
}

void Rules::Check(const Detect& op) {
  Elements({op.boxes, op.box_length});
  Multiplications(Elements({op.boxes, op.score_length}),
                  Elements({op.max_detections, op.classes_per_detection, 6}));
  Require(op.box_length >= 4, "a box has fewer than 4 numbers");
  Require(op.classes >= 1 && op.classes <= op.score_length, "there are no scores for the classes");
  Require(op.most_overlap > 0 && op.most_overlap <= 1, "the overlap is not above 0 and at most 1");
  for (const float divisor : op.divisors) Check(divisor);
}

}  // namespace trinity::model
