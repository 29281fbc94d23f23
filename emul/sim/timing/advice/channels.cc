// The two reasons to give layers a few channels less: the array, and the on-chip memory.
#include <fmt/format.h>

#include <map>

#include "base/text.h"
#include "emul/sim/timing/advice/channel_groups.h"
#include "emul/sim/timing/cost.h"
#include "emul/sim/timing/schedule.h"

namespace trinity::sim {
namespace {

// "Just past" and "just misses" both mean by at most a quarter.
constexpr uint32_t kJustDivisor = 4;
// A tensor with fewer channels is left alone, since each may be a colour or a coordinate.
constexpr uint32_t kLeastFreeChannels = 16;

// One item covers all the groups that have the same number of channels, except that those at the
// model's edges are kept apart, since the application would notice their change.
struct Narrowing {
  ChannelGroups::Group group;
  uint32_t to = UINT32_MAX;
  std::vector<uint32_t> ids;
  uint32_t step = 0;  // the one that needs `to`
  uint64_t weight = 0;
};

class Narrowings {
 public:
  Narrowing& For(const ChannelGroups::Group& group) {
    return all_.try_emplace({group.channels, group.has_edge}, Narrowing{group}).first->second;
  }

  std::vector<Narrowing> Heaviest() && {
    std::vector<Narrowing> list;
    list.reserve(all_.size());
    for (auto& [key, narrowing] : all_) list.push_back(std::move(narrowing));
    KeepHeaviest(list);
    return list;
  }

 private:
  std::map<std::pair<uint32_t, bool>, Narrowing> all_;
};

std::string Remedy(const Narrowing& narrowing) {
  return fmt::format("Train the model with {} channels here instead of {}.{}", narrowing.to,
                     narrowing.group.channels,
                     narrowing.group.has_edge ? " That changes its inputs or outputs too." : "");
}

// The side of the array that `channels` is just past a multiple of, or 0.
uint32_t SideJustPassed(uint32_t channels, const profile::Machine& machine) {
  for (const uint32_t side : {machine.mac_columns, machine.mac_rows}) {
    const uint32_t excess = channels % side;
    if (channels > side && excess > 0 && excess <= side / kJustDivisor) return side;
  }
  return 0;
}

// How many channels would make the step's operands `excess` bytes smaller, or 0 if too few would be
// left. It adds the groups that would change to `ids`.
uint32_t ChannelsThatFit(const ChannelGroups& groups, const Dataflow::Step& step,
                         const ChannelGroups::Group& group, uint64_t excess,
                         std::vector<uint32_t>& ids) {
  uint64_t shrinking = step.work.macs > 0 ? step.work.weights.bytes : 0;
  for (const model::Role role : {model::kInput, model::kSecondInput, model::kOutput}) {
    const uint32_t tensor = step.tensors[role];
    if (tensor == kNone || groups.Of(tensor) != group) continue;
    shrinking += OperandOf(step.work, role).bytes;
    ids.push_back(groups.IdOf(tensor));
  }
  if (excess >= shrinking) return 0;
  // A round number, as a designer would choose.
  const uint32_t from = group.channels;
  const uint32_t grain = from >= 128 ? model::kPanelChannels : from >= 32 ? 4 : 1;
  const auto to =
      static_cast<uint32_t>(from - DivideRoundingUp(excess * from, shrinking)) / grain * grain;
  return to >= from - from / 3 ? to : 0;
}

// The group of the step's largest operand that may lose channels, preferring one inside the model.
std::optional<ChannelGroups::Group> GroupToShrink(const ChannelGroups& groups,
                                                  const Dataflow::Step& step) {
  std::optional<ChannelGroups::Group> best;
  std::pair<bool, uint64_t> best_rank;
  for (const model::Role role : {model::kOutput, model::kInput}) {
    const ChannelGroups::Group& group = groups.Of(step.tensors[role]);
    const std::pair rank(!group.has_edge, OperandOf(step.work, role).bytes);
    if (group.channels < kLeastFreeChannels || rank <= best_rank) continue;
    best = group;
    best_rank = rank;
  }
  return best;
}

}  // namespace

AdviceList AdviseOnChannels(const Baseline& baseline) {
  const ChannelGroups groups(baseline.flow);
  const profile::Machine& machine = baseline.machine();
  Narrowings narrowings;
  for (const Dataflow::Step& step : baseline.flow.steps) {
    for (const model::Role role : {model::kInput, model::kOutput}) {
      const ChannelGroups::Group& group = groups.Of(step.tensors[role]);
      const uint32_t side = SideJustPassed(group.channels, machine);
      if (side == 0) continue;
      Narrowing& narrowing = narrowings.For(group);
      narrowing.to = group.channels / side * side;
      narrowing.ids.push_back(groups.IdOf(step.tensors[role]));
      narrowing.weight += ComputeCycles(step.work, machine) / (group.channels / side + 1);
    }
  }
  AdviceList advice;
  for (const Narrowing& narrowing : std::move(narrowings).Heaviest()) {
    const uint32_t from = narrowing.group.channels;
    const auto [flow, steps] = groups.Narrow(narrowing.ids, from, narrowing.to);
    advice.push_back(
        {steps,
         fmt::format("{} channels are just past a multiple of the array's {}, so the "
                     "last {} take a pass of their own. {}",
                     from, SideJustPassed(from, machine), from - narrowing.to, Remedy(narrowing)),
         CyclesSaved(baseline, flow)});
  }
  return advice;
}

AdviceList AdviseOnMemory(const Baseline& baseline) {
  const ChannelGroups groups(baseline.flow);
  const auto memory_of = [&](uint32_t index) {
    return MemoryOf(baseline.flow.steps[index].work.unit, baseline.machine());
  };
  Narrowings narrowings;
  for (uint32_t index = 0; index < baseline.flow.steps.size(); ++index) {
    const Dataflow::Step& step = baseline.flow.steps[index];
    const uint64_t memory = memory_of(index);
    const uint64_t wanted = baseline.plan.steps[index].wanted_bytes;
    if (wanted <= memory || wanted - memory > memory / kJustDivisor) continue;
    const std::optional<ChannelGroups::Group> group = GroupToShrink(groups, step);
    std::vector<uint32_t> ids;
    const uint32_t to = group ? ChannelsThatFit(groups, step, *group, wanted - memory, ids) : 0;
    if (to == 0) continue;
    Narrowing& narrowing = narrowings.For(*group);
    narrowing.ids.insert(narrowing.ids.end(), ids.begin(), ids.end());
    narrowing.weight += wanted;
    if (to < narrowing.to) std::tie(narrowing.to, narrowing.step) = std::pair(to, index);
  }
  AdviceList advice;
  for (const Narrowing& narrowing : std::move(narrowings).Heaviest()) {
    const auto [flow, steps] = groups.Narrow(narrowing.ids, narrowing.group.channels, narrowing.to);
    const uint64_t memory = memory_of(narrowing.step);
    if (PlanMemory(flow, baseline.machine()).steps[narrowing.step].wanted_bytes > memory) continue;
    const uint64_t excess = baseline.plan.steps[narrowing.step].wanted_bytes - memory;
    advice.push_back({steps,
                      fmt::format("The tensors here just miss the {} of on-chip memory, by {}, so "
                                  "some go through DRAM. {}",
                                  FormatBytes(memory), FormatBytes(excess), Remedy(narrowing)),
                      CyclesSaved(baseline, flow)});
  }
  return advice;
}

}  // namespace trinity::sim
