// The array has a row for each input channel, so a layer that reads a picture leaves most of it
// idle. Handing it neighbouring pixels as further channels gives the same sums in fewer taps.
#include <fmt/format.h>

#include "emul/sim/timing/advice/advice.h"
#include "emul/sim/timing/cost.h"

namespace trinity::sim {
namespace {

constexpr uint32_t kMaxPictureChannels = 4;
constexpr uint32_t kMaxFoldedSide = 32;

struct FirstLayer {
  uint32_t step = 0;
  std::vector<uint32_t> conversions;  // between the model's input and the layer
  uint64_t weight = 0;
};

std::optional<FirstLayer> AsFirstLayer(const Baseline& baseline, uint32_t index) {
  const Dataflow& flow = baseline.flow;
  const model::Workload& work = flow.steps[index].work;
  const uint32_t window = std::max(work.window_height, work.window_width);
  if (!IsDense(flow, flow.steps[index]) || work.input_shape.channels > kMaxPictureChannels ||
      window == 1 || std::max({window, work.stride_height, work.stride_width}) > kMaxFoldedSide) {
    return std::nullopt;
  }
  FirstLayer first{.step = index, .weight = ComputeCycles(work, baseline.machine())};
  uint32_t tensor = flow.steps[index].tensors[model::kInput];
  while (!flow.tensors[tensor].is_given) {
    const uint32_t source = SoleSource(baseline, tensor);
    if (source == kNone || !IsPointwise(flow, flow.steps[source])) return std::nullopt;
    first.conversions.push_back(source);
    tensor = flow.steps[source].tensors[model::kInput];
  }
  if (!flow.tensors[tensor].is_edge || baseline.uses[tensor].num_reads != 1) return std::nullopt;
  return first;
}

bool HasStride(const model::Workload& work) { return work.stride_height * work.stride_width > 1; }

// Each block of one stride becomes a pixel. Without a stride, each window does.
model::Workload Folded(model::Workload work) {
  const auto across = [](uint32_t size, uint32_t stride) {
    return static_cast<uint32_t>(DivideRoundingUp(size, stride));
  };
  model::Shape& in = work.input_shape;
  if (HasStride(work)) {
    in = {in.batch, across(in.height, work.stride_height), across(in.width, work.stride_width),
          in.channels * work.stride_height * work.stride_width};
    work.window_height = across(work.window_height, std::exchange(work.stride_height, 1));
    work.window_width = across(work.window_width, std::exchange(work.stride_width, 1));
  } else {
    in = {in.batch, work.output_shape.height, work.output_shape.width,
          in.channels * work.window_height * work.window_width};
    work.window_height = work.window_width = 1;
  }
  return work;
}

Dataflow FoldPixels(Dataflow flow, const FirstLayer& first) {
  Dataflow::Step& layer = flow.steps[first.step];
  const model::Workload old = std::exchange(layer.work, Folded(layer.work));
  const auto grow = [&](Dataflow::Step& step, model::Role role) {
    ResizeOperand(flow, step, role,
                  Scaled(OperandOf(step.work, role).bytes, layer.work.input_shape.elements(),
                         old.input_shape.elements()));
  };
  grow(layer, model::kInput);
  RefitFilter(flow, layer, old);
  for (const uint32_t index : first.conversions) {
    Dataflow::Step& step = flow.steps[index];
    grow(step, model::kInput);
    grow(step, model::kOutput);
    const uint64_t count = std::min(layer.work.input_shape.elements(), model::kMaxElements);
    step.work.input_shape = step.work.output_shape = {.channels = static_cast<uint32_t>(count)};
  }
  return flow;
}

std::string FoldingMessage(const model::Workload& work, const profile::Machine& machine) {
  const model::Workload folded = Folded(work);
  const std::string rearrangement = HasStride(work)
                                        ? fmt::format("apply space-to-depth with {}x{} blocks",
                                                      work.stride_height, work.stride_width)
                                        : fmt::format("pass each {}x{} window as channels",
                                                      work.window_height, work.window_width);
  return fmt::format(
      "The first layer has {} input channel{}, which leaves most of the array's {} rows idle. Have "
      "the application {}, so that the input is {}, and give the layer a {}x{} window with stride "
      "1. Its weights can be rearranged to give the same results.",
      work.input_shape.channels, work.input_shape.channels == 1 ? "" : "s", machine.mac_rows,
      rearrangement, ShapeText(folded.input_shape), folded.window_height, folded.window_width);
}

}  // namespace

AdviceList AdviseOnFirstLayers(const Baseline& baseline) {
  std::vector<FirstLayer> candidates;
  for (uint32_t index = 0; index < baseline.flow.steps.size(); ++index) {
    if (auto first = AsFirstLayer(baseline, index)) candidates.push_back(*std::move(first));
  }
  KeepHeaviest(candidates);
  AdviceList advice;
  for (const FirstLayer& first : candidates) {
    advice.push_back({{first.step},
                      FoldingMessage(baseline.flow.steps[first.step].work, baseline.machine()),
                      CyclesSaved(baseline, FoldPixels(baseline.flow, first))});
  }
  return advice;
}

}  // namespace trinity::sim
