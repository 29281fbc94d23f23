// A segmentation network often enlarges the scores of all its classes, only to keep the best one.
#include <fmt/format.h>

#include "emul/sim/timing/advice/advice.h"

namespace trinity::sim {
namespace {

struct LateArgMax {
  std::vector<uint32_t> steps;  // from the first upsampling to the arg-max
  uint64_t weight = 0;
};

uint64_t PixelsOf(const model::Shape& shape) { return shape.elements() / shape.channels; }

std::optional<LateArgMax> TraceScores(const Baseline& baseline, uint32_t arg_max) {
  const Dataflow& flow = baseline.flow;
  const model::Shape& scores = flow.steps[arg_max].work.input_shape;  // 1, pixels, classes, 1
  std::vector<uint32_t> steps{arg_max};
  size_t length = 0;
  for (uint64_t pixels = scores.height;;) {
    const uint32_t source = SoleSource(baseline, flow.steps[steps.back()].tensors[model::kInput]);
    if (source == kNone) break;
    const model::Workload& work = flow.steps[source].work;
    const bool upsamples = work.kind == model::WorkKind::kResize &&
                           PixelsOf(work.output_shape) == pixels &&
                           PixelsOf(work.input_shape) < pixels;
    const bool keeps_size =
        work.kind == model::WorkKind::kSoftmax || IsPointwise(flow, flow.steps[source]);
    if (!upsamples && !(keeps_size && work.output_shape.elements() == pixels * scores.width)) break;
    steps.push_back(source);
    if (upsamples) {
      pixels = PixelsOf(work.input_shape);
      length = steps.size();
    }
  }
  if (length == 0) return std::nullopt;
  steps.resize(length);
  std::ranges::reverse(steps);
  return LateArgMax{steps, scores.elements()};
}

// Drops the upsamplings, so that all else works on the small picture.
Dataflow TakeArgMaxFirst(const Baseline& baseline, const LateArgMax& late, bool is_last) {
  Dataflow flow = baseline.flow;
  Dataflow::Step enlarge = flow.steps[late.steps.front()];
  const Dataflow::Step old = flow.steps[late.steps.back()];
  const uint32_t classes = old.work.input_shape.width;
  const auto pixels = static_cast<uint32_t>(PixelsOf(enlarge.work.input_shape));
  uint32_t tensor = enlarge.tensors[model::kInput];
  model::Extent extent = enlarge.work.inputs[0];
  std::vector<bool> erased(flow.steps.size());
  for (const uint32_t index : late.steps) {
    Dataflow::Step& step = flow.steps[index];
    erased[index] = step.work.kind == model::WorkKind::kResize;
    if (erased[index]) continue;
    const uint64_t old_pixels = step.work.input_shape.elements() / classes;
    step.tensors[model::kInput] = tensor;
    step.work.inputs[0] = extent;
    step.work.input_shape = step.work.output_shape = {1, 1, pixels, classes};
    ResizeOperand(flow, step, model::kOutput, Scaled(step.work.output.bytes, pixels, old_pixels));
    tensor = step.tensors[model::kOutput];
    extent = step.work.output;
  }
  if (is_last) {
    EraseSteps(flow, erased);
    return flow;
  }
  // The rest of the model still gets the large map, from a resize to the nearest neighbour.
  const auto position_bytes = static_cast<uint32_t>(extent.bytes / pixels);
  flow.tensors.push_back({extent.bytes});
  flow.tensors[tensor] = baseline.flow.tensors[tensor];
  enlarge.tensors[model::kOutput] = tensor;
  enlarge.tensors[model::kInput] = flow.steps[late.steps.back()].tensors[model::kOutput] =
      static_cast<uint32_t>(flow.tensors.size() - 1);
  enlarge.work.inputs[0] = extent;
  enlarge.work.output = old.work.output;
  enlarge.work.input_shape.channels = position_bytes;
  enlarge.work.output_shape = {1, old.work.input_shape.height, 1, position_bytes};
  enlarge.work.window_height = enlarge.work.window_width = enlarge.work.passes = 1;
  flow.steps.insert(flow.steps.begin() + late.steps.back() + 1, enlarge);
  erased.insert(erased.begin() + late.steps.back() + 1, false);
  EraseSteps(flow, erased);
  return flow;
}

}  // namespace

AdviceList AdviseOnArgMax(const Baseline& baseline) {
  const std::vector<Dataflow::Step>& steps = baseline.flow.steps;
  std::vector<LateArgMax> candidates;
  for (uint32_t index = 0; index < steps.size(); ++index) {
    const model::Workload& work = steps[index].work;
    if (work.kind != model::WorkKind::kReduction || !work.name.starts_with("ARGMAX") ||
        work.input_shape.channels != 1) {
      continue;
    }
    if (auto late = TraceScores(baseline, index)) candidates.push_back(*std::move(late));
  }
  KeepHeaviest(candidates);

  AdviceList advice;
  for (const LateArgMax& late : candidates) {
    const Dataflow::Step& arg_max = steps[late.steps.back()];
    const model::Shape& small = steps[late.steps.front()].work.input_shape;
    const bool is_last = baseline.uses[arg_max.tensors[model::kOutput]].num_reads == 0;
    advice.push_back(
        {late.steps,
         fmt::format(
             "The arg-max comes after an upsampling, so the scores of all {} classes are "
             "enlarged. Take the arg-max first, at {}x{}, and {}. Its edges will be coarser.",
             arg_max.work.input_shape.width, small.height, small.width,
             is_last ? "let the application enlarge the map of classes"
                     : "resize the map of classes to the nearest neighbour"),
         CyclesSaved(baseline, TakeArgMaxFirst(baseline, late, is_last))});
  }
  return advice;
}

}  // namespace trinity::sim
