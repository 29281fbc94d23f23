#include "model/workload.h"

#include <algorithm>

#include "model/instruction.h"
#include "model/program.h"

namespace trinity::model {
namespace {

// The driver's opcodes from this one up belong to the signal processor. So do ours, except that all
// matrix products go to the accelerator.
constexpr uint32_t kFirstDspOpcode = 0x40;

bool JoinsOrSplits(const Instruction& instruction) {
  const auto* copy = std::get_if<Copy>(&instruction.operation);
  const auto goes_forward = [](const Copy::Axis& axis) {
    return axis.count == 1 || axis.source_stride > 0;
  };
  const Opcode opcode = BaseOf(instruction.opcode);
  return copy != nullptr && (opcode == Opcode::kConcatenate || opcode == Opcode::kStridedSlice) &&
         std::ranges::all_of(copy->axes, goes_forward);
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

Workload WorkloadOf(const Instruction& instruction) {
  Workload work = std::visit([](const auto& op) { return WorkOf(op); }, instruction.operation);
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
