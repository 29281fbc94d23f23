#include "model/workload.h"

#include <algorithm>
#include <bit>

#include "model/instruction.h"
#include "model/program.h"

namespace trinity::model {
namespace {

// The driver's opcodes from this one up belong to the signal processor. So do ours, except that all
// matrix products go to the accelerator.
constexpr uint32_t kFirstDspOpcode = 0x40;

Workload Flat(WorkKind kind, uint32_t count) {
  return {.kind = kind, .input_shape = {.channels = count}, .output_shape = {.channels = count}};
}

template <class Op>
Workload Windowed(WorkKind kind, const Op& op, uint32_t input_channels, uint32_t output_channels) {
  return {.kind = kind,
          .input_shape = {op.batch, op.rows.input, op.columns.input, input_channels},
          .output_shape = {op.batch, op.rows.output, op.columns.output, output_channels},
          .window_height = op.rows.taps,
          .window_width = op.columns.taps,
          .stride_height = op.rows.stride,
          .stride_width = op.columns.stride};
}

template <class Op>
Workload Convolving(const Op& op, bool depthwise) {
  const bool matrix = op.rows.input == 1 && op.rows.taps == 1 && op.columns.taps == 1;
  const WorkKind dense = matrix ? WorkKind::kMatrix : WorkKind::kConvolution;
  Workload work =
      Windowed(depthwise ? WorkKind::kDepthwise : dense, op, op.input_channels, op.output_channels);
  work.macs = work.output_shape.elements() * op.depth();
  return work;
}

Workload Describe(const Convolution& op) { return Convolving(op, op.depthwise != 0); }

Workload Describe(const WideConvolution& op) {
  Workload work = Convolving(op, op.groups > 1 && op.groups == op.input_channels);
  if (op.groups > 1 && work.kind == WorkKind::kMatrix) work.kind = WorkKind::kConvolution;
  work.passes = WidthOf(op.input.type);
  return work;
}

Workload Describe(const MatrixProduct& op) {
  const Shape output{1, op.batch, op.rows, op.columns};
  return {.kind = WorkKind::kMatrix,
          .input_shape = {1, op.first.matrices.period, op.rows, op.depth},
          .output_shape = output,
          .macs = output.elements() * op.depth,
          .passes = static_cast<uint32_t>(WidthOf(op.first.coding.type) *
                                          WidthOf(op.second.coding.type))};
}

Workload Describe(const Lstm& op) {
  const uint64_t gates = op.gates.size() - op.coupled;
  const uint64_t per_cell = gates * (op.inputs + op.outputs) + uint64_t{op.projects} * op.outputs;
  return {.kind = WorkKind::kMatrix,
          .input_shape = {1, op.batch, op.steps, op.inputs + op.outputs},
          .output_shape = {1, op.batch, op.steps, op.outputs},
          .macs = per_cell * op.cells * op.batch * op.steps};
}

Workload Describe(const Detect& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {.width = op.boxes, .channels = op.score_length},
          .output_shape = {.width = static_cast<uint32_t>(op.slots()), .channels = 4},
          .passes = sizeof(float)};
}

Workload Describe(const TopPositions& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {.width = op.rows, .channels = op.depth},
          .output_shape = {.width = op.rows, .channels = op.count},
          .passes = static_cast<uint32_t>(WidthOf(op.type) * std::bit_width(op.count))};
}

Workload Describe(const RunningSum& op) {
  const Shape shape{1, op.outer, op.count, op.inner};
  return {.kind = WorkKind::kReduction, .input_shape = shape, .output_shape = shape};
}

Workload Describe(const IndexedCopy& op) {
  const Shape shape{op.batch, op.outer, op.count, op.run};
  return {.kind = WorkKind::kDataMovement, .input_shape = shape, .output_shape = shape};
}

template <OneOf<Pool, WidePool> Op>
Workload Describe(const Op& op) {
  return Windowed(WorkKind::kPooling, op, op.channels, op.channels);
}

template <OneOf<Reduce, WideReduce> Op>
Workload Describe(const Op& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {1, op.outer, op.count, op.inner},
          .output_shape = {1, op.outer, 1, op.inner},
          .window_width = op.count};
}

template <OneOf<Softmax, Normalize> Op>
Workload Describe(const Op& op) {
  const Shape shape{.width = op.rows, .channels = op.depth};
  return {.kind = WorkKind::kSoftmax, .input_shape = shape, .output_shape = shape};
}

template <class Op>
Workload Resizing(const Op& op, uint32_t taps) {
  return {.kind = WorkKind::kResize,
          .input_shape = {op.batch, op.input_rows, op.input_columns, op.channels},
          .output_shape = {op.batch, op.output_rows, op.output_columns, op.channels},
          .window_height = taps,
          .window_width = taps};
}

Workload Describe(const Resize& op) {
  return Resizing(op, op.kind == Resize::Kind::kNearest ? 1 : 2);
}

Workload Describe(const WideResize& op) { return Resizing(op, 2); }

Workload Describe(const Copy& op) {
  const auto& [a, b, c, d, e, f] = op.axes;
  const Shape shape{a.count * b.count * c.count, d.count, e.count, f.count};
  return {.kind = WorkKind::kDataMovement, .input_shape = shape, .output_shape = shape};
}

template <OneOf<Binary, WeightedSum, Lookup, Quantize, Dequantize, QuantizedBinary, PlainBinary,
                PlainUnary, Requantize, Convert, Curve, Choose>
              Op>
Workload Describe(const Op& op) {
  return Flat(WorkKind::kElementwise, op.count);
}

// The width of the numbers that an operation sweeps over, or 1 if Describe has counted it.
template <class Op>
uint64_t SweptWidth(const Op& op) {
  if constexpr (OneOf<Op, WidePool, Curve>) return sizeof(int16_t);
  if constexpr (OneOf<Op, PlainUnary>) return sizeof(float);
  if constexpr (OneOf<Op, WideResize, PlainBinary, Choose, RunningSum>) return WidthOf(op.type);
  if constexpr (OneOf<Op, WideReduce, Normalize, Requantize>) return WidthOf(op.input.type);
  if constexpr (OneOf<Op, QuantizedBinary>) return WidthOf(op.first.coding.type);
  if constexpr (OneOf<Op, Convert>) return std::min(WidthOf(op.input), WidthOf(op.output));
  return 1;
}

bool JoinsOrSplits(const Instruction& instruction) {
  const auto* copy = std::get_if<Copy>(&instruction.operation);
  const auto goes_forward = [](const Copy::Axis& axis) {
    return axis.count == 1 || axis.source_stride > 0;
  };
  const Opcode opcode = BaseOf(instruction.opcode);
  return copy != nullptr && (opcode == Opcode::kConcatenate || opcode == Opcode::kStridedSlice) &&
         std::ranges::all_of(copy->axes, goes_forward);
}

Workload WorkloadOf(const Instruction& instruction) {
  Workload work = std::visit([](const auto& op) { return Describe(op); }, instruction.operation);
  work.passes *= std::visit([](const auto& op) { return SweptWidth(op); }, instruction.operation);
  work.name = OpcodeName(instruction.opcode);
  work.opcode = static_cast<uint32_t>(instruction.opcode);
  work.unit = work.opcode < kFirstDspOpcode || work.macs > 0 ? Unit::kNna : Unit::kDsp;

  const Spans spans = SpansOf(instruction.operation);
  const auto extent = [&](Role role) -> Extent {
    if (spans[role] == 0) return {};
    const bool gaps = work.kind == WorkKind::kDataMovement;
    const uint64_t bytes = gaps ? std::min(spans[role], work.output_shape.elements()) : spans[role];
    return {instruction.operands[role].segment, instruction.operands[role].offset, bytes,
            spans[role] - bytes};
  };
  work.inputs = {extent(kInput), extent(kSecondInput)};
  work.weights = extent(kWeights);
  work.output = extent(kOutput);
  work.joins_or_splits = JoinsOrSplits(instruction);
  return work;
}

// An element-wise instruction has only a count. Its input usually comes from the one before.
void InheritShape(Workload& work, const Workload& previous) {
  const auto follows = [&](const Extent& input) {
    return input.bytes != 0 && input.segment == previous.output.segment &&
           input.offset == previous.output.offset;
  };
  if (work.kind == WorkKind::kElementwise && std::ranges::any_of(work.inputs, follows) &&
      work.output_shape.elements() == previous.output_shape.elements()) {
    work.input_shape = work.output_shape = previous.output_shape;
  }
}

}  // namespace

std::vector<Workload> WorkloadsOf(const Program& program) {
  std::vector<Workload> workloads;
  workloads.reserve(program.size());
  for (size_t i = 0; i < program.size(); ++i) {
    workloads.push_back(WorkloadOf(program[i]));
    if (i > 0) InheritShape(workloads[i], workloads[i - 1]);
  }
  return workloads;
}

}  // namespace trinity::model
