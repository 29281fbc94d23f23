#include "model/instruction.h"

#include <cstdlib>

#include "model/rules.h"

namespace trinity::model {
namespace {

Spans Measure(const Copy& op) {
  Spans spans{1, 0, 0, 1};
  for (const Copy::Axis& axis : op.axes) {
    spans[kInput] += (axis.count - 1) * std::llabs(axis.source_stride);
    spans[kOutput] += uint64_t{axis.count - 1} * axis.target_stride;
  }
  return spans;
}

Spans Measure(const Convolution& op) {
  return {uint64_t{op.batch} * op.rows.input * op.columns.input * op.input_channels, 0,
          op.panels() * op.panel_bytes(),
          uint64_t{op.batch} * op.rows.output * op.columns.output * op.output_channels};
}

Spans Measure(const Pool& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.rows.input * op.columns.input, 0, 0,
          planes * op.rows.output * op.columns.output};
}

Spans Measure(const Reduce& op) {
  const uint64_t results = uint64_t{op.outer} * op.inner;
  return {results * op.count, 0, 0, results * op.output_bytes};
}

Spans Measure(const Binary& op) { return {op.first.period, op.second.period, 0, op.count}; }
Spans Measure(const WeightedSum& op) { return {op.first.period, op.second.period, 0, op.count}; }
Spans Measure(const Lookup& op) { return {op.count, 0, 256, op.count}; }
Spans Measure(const Quantize& op) { return {op.count * sizeof(float), 0, 0, op.count}; }
Spans Measure(const Dequantize& op) { return {op.count, 0, 0, op.count * sizeof(float)}; }

Spans Measure(const Softmax& op) {
  const uint64_t count = uint64_t{op.rows} * op.depth;
  return {count, 0, 256 * sizeof(int32_t), count};
}

Spans Measure(const Resize& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.input_rows * op.input_columns, 0,
          (uint64_t{op.output_rows} + op.output_columns) * sizeof(ResizeTap),
          planes * op.output_rows * op.output_columns};
}

Spans Measure(const WideConvolution& op) {
  const uint64_t inputs = uint64_t{op.batch} * op.rows.input * op.columns.input * op.input_channels;
  const uint64_t pixels = uint64_t{op.batch} * op.rows.output * op.columns.output;
  return {inputs * WidthOf(op.input.type), 0, op.panels() * op.panel_bytes(),
          pixels * op.output_channels * WidthOf(op.output.coding.type)};
}

Spans Measure(const MatrixProduct& op) {
  const auto bytes = [&](const MatrixProduct::Input& input, uint64_t lines) {
    return input.matrices.period * lines * op.depth * WidthOf(input.coding.type);
  };
  return {bytes(op.first, op.rows), bytes(op.second, op.columns),
          op.has_panels * DivideRoundingUp(op.columns, kPanelChannels) * sizeof(WidePanelHeader),
          WidthOf(op.output.coding.type) * op.batch * op.rows * op.columns};
}

Spans Measure(const WidePool& op) {
  const uint64_t bytes = sizeof(int16_t) * uint64_t{op.batch} * op.channels;
  return {bytes * op.rows.input * op.columns.input, 0, 0,
          bytes * op.rows.output * op.columns.output};
}

Spans Measure(const WideReduce& op) {
  const uint64_t results = uint64_t{op.outer} * op.inner;
  return {results * op.count * WidthOf(op.input.type), 0, 0,
          results * WidthOf(op.output.coding.type)};
}

Spans Measure(const WideResize& op) {
  const uint64_t bytes = WidthOf(op.type) * op.batch * op.channels;
  return {bytes * op.input_rows * op.input_columns, 0,
          (uint64_t{op.output_rows} + op.output_columns) * sizeof(ResizeTap),
          bytes * op.output_rows * op.output_columns};
}

Spans Measure(const QuantizedBinary& op) {
  return {op.first.elements.period * WidthOf(op.first.coding.type),
          op.second.elements.period * WidthOf(op.second.coding.type), 0,
          op.count * WidthOf(op.output.coding.type)};
}

Spans Measure(const PlainBinary& op) {
  return {op.first.period * WidthOf(op.type), op.second.period * WidthOf(op.type), 0,
          op.count * WidthOf(op.output_type())};
}

Spans OneForOne(uint64_t count, NumberType input, NumberType output) {
  return {count * WidthOf(input), 0, 0, count * WidthOf(output)};
}

Spans Measure(const RunningSum& op) {
  return OneForOne(uint64_t{op.outer} * op.count * op.inner, op.type, op.type);
}

Spans Measure(const PlainUnary& op) {
  return OneForOne(op.count, NumberType::kFloat32, NumberType::kFloat32);
}

Spans Measure(const Requantize& op) {
  return OneForOne(op.count, op.input.type, op.output.coding.type);
}

Spans Measure(const Convert& op) { return OneForOne(op.count, op.input, op.output); }

Spans Measure(const Curve& op) {
  Spans spans = OneForOne(op.count, NumberType::kInt16, NumberType::kInt16);
  if (op.kind == Curve::Kind::kTable) spans[kWeights] = kCurvePoints * sizeof(int16_t);
  return spans;
}

Spans Measure(const Normalize& op) {
  return OneForOne(uint64_t{op.rows} * op.depth, op.input.type, op.output);
}

Spans Measure(const Choose& op) {
  const uint64_t width = WidthOf(op.type);
  return {op.first.period * width, op.second.period * width, op.condition.period, op.count * width};
}

Spans Measure(const IndexedCopy& op) {
  const uint64_t bytes = uint64_t{op.batch} * op.outer * op.run;
  return {bytes * op.choices(), WidthOf(op.index_type) * op.batch * op.count * op.rank, 0,
          bytes * op.count};
}

Spans Measure(const TopPositions& op) {
  return {WidthOf(op.type) * op.rows * op.depth, 0, 0,
          WidthOf(NumberType::kInt32) * op.rows * op.count};
}

Spans Measure(const Lstm& op) {
  return {uint64_t{op.batch} * op.steps * op.inputs, op.state_bytes(), op.weight_bytes(),
          op.result_bytes() + op.state_bytes()};
}

Spans Measure(const Detect& op) {
  const uint64_t column = WidthOf(NumberType::kFloat32) * op.boxes;
  return {column * op.box_length, column * op.score_length, column * 4,
          (op.slots() * 6 + 1) * sizeof(float)};
}

}  // namespace

Status CheckOperation(const Operation& operation) {
  Rules rules;
  std::visit([&](const auto& op) { rules.Check(op); }, operation);
  return rules.Verdict();
}

Spans SpansOf(const Operation& operation) {
  return std::visit([](const auto& op) { return Measure(op); }, operation);
}

}  // namespace trinity::model
