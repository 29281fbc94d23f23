// Says what to change in a model, and what that would save.
//
// Each kind of advice looks for its pattern, and makes the change in a copy of the dataflow. The
// timing model then runs on that copy, so a saving is never a rule of thumb. Each kind tries only a
// few changes, which keeps the whole within a fixed number of passes over the program.
#pragma once

#include <algorithm>
#include <string>

#include "emul/sim/timing/memory_plan.h"

namespace trinity::sim {

// A model as it is.
struct Baseline {
  const Dataflow& flow;
  const MemoryPlan& plan;
  const profile::Profile& profile;
  std::string_view outputs_on_chip;  // the value of --outputs that leaves out what the chip lacks
  std::vector<TensorUse> uses = FindUses(flow);

  const profile::Machine& machine() const { return *profile.machine; }
};

// The best few, with the largest saving first. Each assumes that it is the only change.
std::vector<profile::Advice> Advise(const Baseline& baseline);

// The rest is for the kinds of advice.

using AdviceList = std::vector<profile::Advice>;
AdviceList AdviseOnChannels(const Baseline& baseline);
AdviceList AdviseOnMemory(const Baseline& baseline);
AdviceList AdviseOnFirstLayers(const Baseline& baseline);
AdviceList AdviseOnArgMax(const Baseline& baseline);
AdviceList AdviseOnMissingLayers(const Baseline& baseline);

// 0 if the changed program is no faster.
uint64_t CyclesSaved(const Baseline& baseline, const Dataflow& changed);

// How many changes of one kind are tried.
inline constexpr size_t kTrialsPerKind = 3;

// Keeps the candidates with the highest `weight`, which is a cheap guess at what they would save.
template <class Candidate>
void KeepHeaviest(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::weight);
  candidates.resize(std::min(candidates.size(), kTrialsPerKind));
}

// The step that computes `tensor`, if nothing but one other step needs it. Otherwise kNone.
uint32_t SoleSource(const Baseline& baseline, uint32_t tensor);

// Whether the step maps each element of one computed tensor or input to an element of its output.
bool IsPointwise(const Dataflow& flow, const Dataflow::Step& step);

// Whether it is an ordinary convolution or fully connected layer, with constant weights.
bool IsDense(const Dataflow& flow, const Dataflow::Step& step);

// Gives an operand, and with it its tensor, another size.
void ResizeOperand(Dataflow& flow, Dataflow::Step& step, model::Role role, uint64_t bytes);

// Brings the MACs and weights of a convolution that was `old` into line with its new shapes.
void RefitFilter(Dataflow& flow, Dataflow::Step& step, const model::Workload& old);

void EraseSteps(Dataflow& flow, const std::vector<bool>& erased);

// "1x112x112x12".
std::string ShapeText(const model::Shape& shape);

}  // namespace trinity::sim
