#include "emul/sim/timing/advice/advice.h"

#include <fmt/format.h>

#include "emul/sim/timing/schedule.h"

namespace trinity::sim {
namespace {

constexpr size_t kMaxItems = 5;
// A change that saves less than this fraction of the request is not worth a new model.
constexpr uint64_t kLeastSavingDivisor = 100;

uint64_t DepthOf(const model::Workload& work) {
  const uint64_t window = uint64_t{work.window_height} * work.window_width;
  return work.kind == model::WorkKind::kDepthwise ? window : window * work.input_shape.channels;
}

}  // namespace

std::vector<profile::Advice> Advise(const Baseline& baseline) {
  const uint64_t least = static_cast<uint64_t>(baseline.profile.total_cycles) / kLeastSavingDivisor;
  AdviceList all;
  for (const auto kind : {AdviseOnArgMax, AdviseOnFirstLayers, AdviseOnChannels, AdviseOnMemory,
                          AdviseOnMissingLayers}) {
    for (profile::Advice& item : kind(baseline)) {
      // Advice on layers that the chip lacks is always kept, however few cycles it saves.
      if (item.cycles_saved <= (kind == AdviseOnMissingLayers ? 0 : least)) continue;
      std::ranges::sort(item.instructions);
      all.push_back(std::move(item));
    }
  }
  std::ranges::stable_sort(all, std::greater(), &profile::Advice::cycles_saved);
  all.resize(std::min(all.size(), kMaxItems));
  return all;
}

uint64_t CyclesSaved(const Baseline& baseline, const Dataflow& changed) {
  const profile::Machine& machine = baseline.machine();
  const int64_t cycles = Schedule(changed, PlanMemory(changed, machine), machine).total_cycles;
  return std::max<int64_t>(baseline.profile.total_cycles - cycles, 0);
}

uint32_t SoleSource(const Baseline& baseline, uint32_t tensor) {
  const Dataflow::Tensor& facts = baseline.flow.tensors[tensor];
  const TensorUse& use = baseline.uses[tensor];
  const bool is_private = !facts.is_edge && !facts.is_given && use.num_reads == 1;
  return is_private && use.writer < use.reader ? use.writer : kNone;
}

bool IsPointwise(const Dataflow& flow, const Dataflow::Step& step) {
  const uint32_t second = step.tensors[model::kSecondInput];
  return step.work.kind == model::WorkKind::kElementwise &&
         (second == kNone || flow.tensors[second].is_constant());
}

bool IsDense(const Dataflow& flow, const Dataflow::Step& step) {
  const model::Workload& work = step.work;
  const uint32_t weights = step.tensors[model::kWeights];
  const bool multiplies =
      work.kind == model::WorkKind::kConvolution || work.kind == model::WorkKind::kMatrix;
  return multiplies && !work.name.starts_with("TCONV") && work.inputs[1].bytes == 0 &&
         weights != kNone && flow.tensors[weights].is_constant() &&
         work.macs / work.output_shape.elements() == DepthOf(work);
}

void ResizeOperand(Dataflow& flow, Dataflow::Step& step, model::Role role, uint64_t bytes) {
  flow.tensors[step.tensors[role]].bytes = OperandOf(step.work, role).bytes = bytes;
}

void RefitFilter(Dataflow& flow, Dataflow::Step& step, const model::Workload& old) {
  using model::kPanelChannels;
  const auto panels = [](const model::Workload& work) {
    return DivideRoundingUp(work.output_shape.channels, kPanelChannels);
  };
  const uint64_t old_panel = old.weights.bytes / panels(old);
  // There is a pass for each pair of an input's byte and a weight's.
  const uint64_t input_width =
      std::max<uint64_t>(old.inputs[0].bytes / old.input_shape.elements(), 1);
  const uint64_t row_bytes = kPanelChannels * DivideRoundingUp(old.passes, input_width);
  const uint64_t header = old_panel - std::min(old_panel, DepthOf(old) * row_bytes);
  const uint64_t depth = DepthOf(step.work);
  step.work.macs = step.work.output_shape.elements() * depth;
  ResizeOperand(flow, step, model::kWeights, panels(step.work) * (header + depth * row_bytes));
}

void EraseSteps(Dataflow& flow, const std::vector<bool>& erased) {
  size_t kept = 0;
  for (size_t i = 0; i < flow.steps.size(); ++i) {
    if (!erased[i]) flow.steps[kept++] = flow.steps[i];
  }
  flow.steps.resize(kept);
}

std::string ShapeText(const model::Shape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.batch, shape.height, shape.width, shape.channels);
}

}  // namespace trinity::sim
