#include "emul/sim/timing/advice/channel_groups.h"

#include <numeric>

#include "emul/sim/timing/disjoint_sets.h"

namespace trinity::sim {
namespace {

using model::WorkKind;

constexpr std::array kActivationRoles{model::kInput, model::kSecondInput, model::kOutput};

bool HandsChannelsOn(const Dataflow& flow, const Dataflow::Step& step) {
  using enum WorkKind;
  constexpr std::array kKinds{kDepthwise, kPooling, kReduction, kElementwise, kResize};
  const uint32_t weights = step.tensors[model::kWeights];
  return std::ranges::count(kKinds, step.work.kind) > 0 &&
         step.work.input_shape.channels == step.work.output_shape.channels &&
         (weights == kNone || flow.tensors[weights].is_constant());
}

// What the layers around a group say about its channels.
struct Evidence {
  uint32_t channels = 0;  // where one says exactly
  uint64_t multiple = 0;  // of the channels, from layers that see only runs of numbers
  bool feeds_matrix = false;
  bool is_fixed = false;

  void NoteExactly(uint32_t count) {
    is_fixed |= channels != 0 && channels != count;
    channels = count;
  }
  void NoteMultiple(uint64_t count) { multiple = std::gcd(multiple, count); }

  uint32_t Verdict() const {
    const auto count = channels == 0 && feeds_matrix ? static_cast<uint32_t>(multiple) : channels;
    return is_fixed || count == 0 || multiple % count != 0 ? 0 : count;
  }
};

void NoteOperand(const Dataflow& flow, const Dataflow::Step& step, model::Role role,
                 Evidence& evidence) {
  const model::Workload& work = step.work;
  const uint32_t channels =
      (role == model::kOutput ? work.output_shape : work.input_shape).channels;
  if (!IsDense(flow, step) && !HandsChannelsOn(flow, step)) {
    evidence.is_fixed = true;
  } else if (work.kind == WorkKind::kMatrix && role == model::kInput) {
    // It may take a whole picture as one row.
    evidence.NoteMultiple(channels);
    evidence.feeds_matrix = true;
  } else if (work.macs > 0 || work.kind == WorkKind::kPooling) {
    evidence.NoteExactly(channels);
  } else {
    evidence.NoteMultiple(channels);
    evidence.NoteMultiple(OperandOf(work, role).bytes);
  }
}

bool IsActivation(const Dataflow& flow, uint32_t tensor) {
  return tensor != kNone && !flow.tensors[tensor].is_constant();
}

}  // namespace

ChannelGroups::ChannelGroups(const Dataflow& flow) : flow_(flow), groups_(flow.tensors.size()) {
  DisjointSets sets(flow.tensors.size());
  for (const Dataflow::Step& step : flow.steps) {
    if (!HandsChannelsOn(flow, step)) continue;
    for (const model::Role role : {model::kInput, model::kSecondInput}) {
      if (IsActivation(flow, step.tensors[role])) {
        sets.Join(step.tensors[role], step.tensors[model::kOutput]);
      }
    }
  }
  ids_.reserve(flow.tensors.size());
  for (uint32_t tensor = 0; tensor < flow.tensors.size(); ++tensor) {
    ids_.push_back(sets.Find(tensor));
    groups_[ids_.back()].has_edge |= flow.tensors[tensor].is_edge;
  }
  std::vector<Evidence> evidence(flow.tensors.size());
  for (const Dataflow::Step& step : flow.steps) {
    for (const model::Role role : kActivationRoles) {
      const uint32_t tensor = step.tensors[role];
      if (IsActivation(flow, tensor)) NoteOperand(flow, step, role, evidence[ids_[tensor]]);
    }
  }
  for (size_t id = 0; id < groups_.size(); ++id) groups_[id].channels = evidence[id].Verdict();
}

ChannelGroups::Narrowed ChannelGroups::Narrow(std::span<const uint32_t> ids, uint32_t from,
                                              uint32_t to) const {
  std::vector<bool> chosen(groups_.size());
  for (const uint32_t id : ids) chosen[id] = true;
  const auto narrower = [&](uint32_t channels) {
    return static_cast<uint32_t>(Scaled(channels, to, from));
  };
  Narrowed narrowed{flow_};
  for (uint32_t index = 0; index < flow_.steps.size(); ++index) {
    Dataflow::Step& step = narrowed.flow.steps[index];
    const model::Workload& old = flow_.steps[index].work;
    const auto changes = [&](model::Role role) {
      return IsActivation(flow_, step.tensors[role]) && chosen[ids_[step.tensors[role]]];
    };
    const bool gives = changes(model::kOutput);
    const bool takes = old.macs > 0 ? changes(model::kInput) : gives;
    if (!gives && !takes) continue;
    if (gives || flow_.tensors[step.tensors[model::kInput]].is_given) {
      narrowed.steps.push_back(index);
    }
    if (takes) step.work.input_shape.channels = narrower(old.input_shape.channels);
    if (gives) step.work.output_shape.channels = narrower(old.output_shape.channels);
    for (const model::Role role : kActivationRoles) {
      const uint64_t bytes = OperandOf(old, role).bytes;
      // An element-wise layer's constant may have a number for each channel.
      const bool follows = old.macs == 0 && bytes > 0 && bytes % from == 0;
      if (changes(role) || follows) {
        ResizeOperand(narrowed.flow, step, role, Scaled(bytes, to, from));
      }
    }
    if (old.macs > 0) RefitFilter(narrowed.flow, step, old);
  }
  return narrowed;
}

}  // namespace trinity::sim
