#include "model/workload.h"

#include "model/instruction.h"
#include "model/program.h"

namespace trinity::model {
namespace {

// The driver's opcodes from this one up belong to the signal processor.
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

Workload Describe(const Convolution& op) {
  const bool matrix = op.rows.input == 1 && op.rows.taps == 1 && op.columns.taps == 1;
  const WorkKind dense = matrix ? WorkKind::kMatrix : WorkKind::kConvolution;
  Workload work = Windowed(op.depthwise != 0 ? WorkKind::kDepthwise : dense, op, op.input_channels,
                           op.output_channels);
  work.macs = work.output_shape.elements() * op.depth();
  return work;
}

Workload Describe(const Pool& op) {
  return Windowed(WorkKind::kPooling, op, op.channels, op.channels);
}

Workload Describe(const Reduce& op) {
  return {.kind = WorkKind::kReduction,
          .input_shape = {1, op.outer, op.count, op.inner},
          .output_shape = {1, op.outer, 1, op.inner},
          .window_width = op.count};
}

Workload Describe(const Softmax& op) {
  const Shape shape{.width = op.rows, .channels = op.depth};
  return {.kind = WorkKind::kSoftmax, .input_shape = shape, .output_shape = shape};
}

Workload Describe(const Resize& op) {
  const uint32_t taps = op.kind == Resize::Kind::kNearest ? 1 : 2;
  return {.kind = WorkKind::kResize,
          .input_shape = {op.batch, op.input_rows, op.input_columns, op.channels},
          .output_shape = {op.batch, op.output_rows, op.output_columns, op.channels},
          .window_height = taps,
          .window_width = taps};
}

Workload Describe(const Copy& op) {
  const auto& [a, b, c, d, e, f] = op.axes;
  const Shape shape{a.count * b.count * c.count, d.count, e.count, f.count};
  return {.kind = WorkKind::kDataMovement, .input_shape = shape, .output_shape = shape};
}

template <class Elementwise>
Workload Describe(const Elementwise& op) {
  return Flat(WorkKind::kElementwise, op.count);
}

Workload WorkloadOf(const Instruction& instruction) {
  Workload work = std::visit([](const auto& op) { return Describe(op); }, instruction.operation);
  work.name = OpcodeName(instruction.opcode);
  work.opcode = static_cast<uint32_t>(instruction.opcode);
  work.unit = work.opcode < kFirstDspOpcode ? Unit::kNna : Unit::kDsp;

  const Spans spans = SpansOf(instruction.operation);
  const auto extent = [&](Role role) -> Extent {
    if (spans[role] == 0) return {};
    const bool gaps = work.kind == WorkKind::kDataMovement;
    return {instruction.operands[role].segment, instruction.operands[role].offset,
            gaps ? std::min(spans[role], work.output_shape.elements()) : spans[role]};
  };
  work.inputs = {extent(kInput), extent(kSecondInput)};
  work.weights = extent(kWeights);
  work.output = extent(kOutput);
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
