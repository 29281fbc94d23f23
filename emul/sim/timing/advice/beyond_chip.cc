#include "emul/sim/timing/advice/beyond_chip.h"

#include <fmt/ranges.h>

#include <set>

#include "emul/sim/timing/advice/advice.h"
#include "emul/sim/timing/timing.h"

namespace trinity::sim {
namespace {

constexpr size_t kMaxKindsNamed = 4;
constexpr size_t kMaxOutputsText = 2048;

// The steps from `first` to the result are of one layer.
uint32_t EndOfLayer(const profile::Profile& profile, uint32_t first) {
  const uint32_t layer = profile.instructions[first].layer;
  uint32_t end = first + 1;
  while (layer != profile::kNoLayer && end < profile.instructions.size() &&
         profile.instructions[end].layer == layer) {
    ++end;
  }
  return end;
}

bool IsMissing(const model::Workload& work) {
  return !model::IsPublished(static_cast<model::Opcode>(work.opcode));
}

bool Dequantizes(const model::Workload& work) {
  return work.name.starts_with("RESCALE") && work.output.bytes > work.inputs[0].bytes &&
         work.output.bytes == work.output_shape.elements() * sizeof(float);
}

// Marks each layer that has a missing instruction and, if `with_followers`, all that depends on it.
std::vector<bool> MarkLayers(const Dataflow& flow, const profile::Profile& profile,
                             bool with_followers) {
  const std::vector<Dataflow::Step>& steps = flow.steps;
  std::vector<bool> marked(steps.size());
  std::vector<bool> is_lost(flow.tensors.size());
  const auto goes = [&](const Dataflow::Step& step) {
    return IsMissing(step.work) || std::ranges::any_of(step.tensors, [&](uint32_t tensor) {
             return with_followers && tensor != kNone && is_lost[tensor];
           });
  };
  for (uint32_t first = 0, end = 0; first < steps.size(); first = end) {
    end = EndOfLayer(profile, first);
    if (std::none_of(steps.begin() + first, steps.begin() + end, goes)) continue;
    for (uint32_t index = first; index < end; ++index) {
      marked[index] = is_lost[steps[index].tensors[model::kOutput]] = true;
    }
  }
  return marked;
}

// As `triv2 compile --outputs` cuts a model: what the marked steps read becomes its outputs, and
// the chip gives no floats, so their conversion goes too.
Dataflow CutBefore(const Baseline& baseline, std::vector<bool> marked) {
  Dataflow flow = baseline.flow;
  std::vector<bool> is_needed(flow.tensors.size());
  std::vector<bool> is_handed_over(flow.tensors.size());
  for (size_t index = flow.steps.size(); index-- > 0;) {
    const Dataflow::Step& step = flow.steps[index];
    const uint32_t output = step.tensors[model::kOutput];
    if (is_handed_over[output] && !is_needed[output] && !flow.tensors[output].is_edge &&
        Dequantizes(step.work)) {
      marked[index] = true;
    }
    for (const uint32_t tensor : std::span(step.tensors).first(model::kOutput)) {
      if (tensor != kNone) (marked[index] ? is_handed_over : is_needed)[tensor] = true;
    }
  }
  for (size_t tensor = 0; tensor < flow.tensors.size(); ++tensor) {
    flow.tensors[tensor].is_edge |= is_handed_over[tensor] && !flow.tensors[tensor].is_given;
  }
  EraseSteps(flow, marked);
  return flow;
}

uint64_t TotalMacs(const Dataflow& flow) {
  uint64_t macs = 0;
  for (const Dataflow::Step& step : flow.steps) macs += step.work.macs;
  return macs;
}

}  // namespace

Result<uint64_t> MacsBeforeMissingLayers(const model::Tvn& tvn) {
  const model::Program program = TRY(model::DecodeProgram(tvn.program));
  Dataflow flow = TraceDataflow(model::WorkloadsOf(program), {});
  // The profile says which instructions form one layer.
  const profile::Profile profile =
      EstimateProfile(program, BytesOf(tvn.meta), tvn.extended, BuiltInMachine(8));
  EraseSteps(flow, MarkLayers(flow, profile, /*with_followers=*/true));
  return TotalMacs(flow);
}

AdviceList AdviseOnMissingLayers(const Baseline& baseline) {
  profile::Advice item;
  std::set<std::string_view> kinds;
  for (uint32_t index = 0; index < baseline.flow.steps.size(); ++index) {
    const model::Workload& work = baseline.flow.steps[index].work;
    if (!IsMissing(work)) continue;
    item.instructions.push_back(index);
    kinds.insert(work.name);
  }
  if (kinds.empty()) return {};
  const auto named =
      std::next(kinds.begin(), static_cast<ptrdiff_t>(std::min(kinds.size(), kMaxKindsNamed)));
  const std::string cause =
      fmt::format("The chip has no published opcode for {}{}.",
                  fmt::join(kinds.begin(), named, ", "), named != kinds.end() ? " and others" : "");

  // A cut that leaves most of the network to the application is no way to run it on the chip.
  const std::string_view outputs = baseline.outputs_on_chip;
  if (!outputs.empty() && outputs.size() <= kMaxOutputsText) {
    const Dataflow cut =
        CutBefore(baseline, MarkLayers(baseline.flow, baseline.profile, /*with_followers=*/true));
    if (TotalMacs(cut) >= TotalMacs(baseline.flow) / 2) {
      item.cycles_saved = CyclesSaved(baseline, cut);
    }
    const uint64_t all_macs = TotalMacs(baseline.flow);
    item.message = fmt::format(
        "{} Leave these layers and what follows them to the application, which then has that work "
        "to do. The chip keeps {}% of the MACs if you compile with --outputs {}",
        cause, all_macs == 0 ? 100 : TotalMacs(cut) * 100 / all_macs, outputs);
  }
  if (item.cycles_saved == 0) {
    Dataflow without = baseline.flow;
    EraseSteps(without, MarkLayers(baseline.flow, baseline.profile, /*with_followers=*/false));
    item.cycles_saved = CyclesSaved(baseline, without);
    item.message = cause +
                   " Do without these layers, or move them to the CPU with `triv2 split`. Whatever "
                   "takes their place on the chip would cost part of the saving.";
  }
  return {item};
}

}  // namespace trinity::sim
