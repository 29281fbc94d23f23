#include "compiler/split/placement.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "compiler/split/joint.h"

namespace trinity::model {
namespace {

using Steps = std::vector<size_t>;

// What some steps would cost and gain as a part of their own.
struct Balance {
  size_t inputs = 0;
  size_t outputs = 0;
  uint64_t bytes_crossing = 0;
  uint64_t macs = 0;
  uint64_t work = 0;
  bool needs_npu = false;
  std::optional<int32_t> stuck;  // a tensor that would have to cross, and cannot
};

class Placer {
 public:
  explicit Placer(Outline& outline)
      : graph_(outline.graph),
        steps_(outline.steps),
        writer_(graph_.tensors.size()),
        readers_(graph_.tensors.size()),
        turns_(steps_.size()) {
    for (size_t i = 0; i < steps_.size(); ++i) {
      for (const int32_t input : steps_[i].reads) readers_[input].push_back(i);
      for (const int32_t output : steps_[i].writes) writer_[output] = i;
      all_macs_ += steps_[i].macs;
      all_work_ += steps_[i].work;
    }
    for (const int32_t output : graph_.outputs) readers_[output].push_back(kApplication);
  }

  // Each step that goes back to the CPU may let two turns become one, so this starts again.
  std::vector<Group> Run() {
    for (int32_t tensor = 0; tensor < std::ssize(graph_.tensors); ++tensor) {
      if (readers_[tensor].empty() || CanCrossToNpu(graph_.tensors[tensor])) continue;
      if (!std::ranges::all_of(UsersOf(tensor), [&](size_t step) { return IsForNpu(step); })) {
        KeepOffNpu(tensor);
      }
    }
    while (true) {
      gave_back_ = false;
      std::vector<Group> groups;
      std::vector<Steps> turns = TakeTurns();
      for (size_t turn = 0; turn < turns.size(); ++turn) {
        if (IsNpuTurn(turn)) {
          AddNpuGroups(WithoutIslands(turns[turn]), groups);
        } else {
          groups.push_back({false, std::move(turns[turn])});
        }
      }
      if (!gave_back_) return groups;
    }
  }

 private:
  static constexpr size_t kApplication =
      SIZE_MAX;  // as a step, which gives inputs and takes outputs
  static constexpr const char* kTooSmall = "too little work to be worth a trip to the NPU";

  static bool IsNpuTurn(size_t turn) { return turn % 2 == 1; }
  bool IsForNpu(size_t step) const {
    return step != kApplication && steps_[step].cpu_reason.empty();
  }

  Steps UsersOf(int32_t tensor) const {
    Steps users = readers_[tensor];
    users.push_back(writer_[tensor].value_or(kApplication));
    return users;
  }

  std::vector<Steps> TakeTurns() {
    size_t last = 0;
    for (size_t i = 0; i < steps_.size(); ++i) {
      size_t turn = 0;
      for (const int32_t input : steps_[i].reads) {
        if (const std::optional<size_t> writer = writer_[input]) {
          turn = std::max(turn, turns_[*writer]);
        }
      }
      turns_[i] = IsNpuTurn(turn) == IsForNpu(i) ? turn : turn + 1;
      last = std::max(last, RoundUp(turns_[i], 2));
    }
    for (size_t i = steps_.size(); i-- > 0;) {
      if (IsForNpu(i)) continue;
      turns_[i] = last;
      for (const int32_t output : steps_[i].writes) {
        for (const size_t reader : readers_[output]) {
          if (reader != kApplication) turns_[i] = std::min(turns_[i], turns_[reader] / 2 * 2);
        }
      }
    }
    std::vector<Steps> turns(last + 1);
    for (size_t i = 0; i < steps_.size(); ++i) turns[turns_[i]].push_back(i);
    return turns;
  }

  Balance BalanceOf(std::span<const size_t> steps) const {
    const auto is_outside = [&](size_t step) { return !std::ranges::binary_search(steps, step); };
    Balance balance;
    std::set<int32_t> crossing;
    for (const size_t index : steps) {
      const Step& step = steps_[index];
      for (const int32_t input : step.reads) {
        if (!is_outside(writer_[input].value_or(kApplication))) continue;
        if (crossing.insert(input).second) ++balance.inputs;
      }
      for (const int32_t output : step.writes) {
        if (std::ranges::none_of(readers_[output], is_outside)) continue;
        if (crossing.insert(output).second) ++balance.outputs;
      }
      balance.macs += step.macs;
      balance.work += step.work;
      balance.needs_npu |= step.needs_npu;
    }
    for (const int32_t index : crossing) {
      const Tensor& tensor = graph_.tensors[index];
      balance.bytes_crossing += Elements(tensor.shape) * SizeOf(tensor.type);
      if (!CanCrossToNpu(tensor)) balance.stuck = index;
    }
    return balance;
  }

  bool IsWorth(const Balance& balance, uint64_t trip_work) const {
    return balance.needs_npu || (balance.macs > 0 && balance.macs >= all_macs_ / kShares) ||
           balance.work >= std::max(kTripWork, all_work_ / kShares) ||
           balance.work >= trip_work + kWorkPerByteCrossing * balance.bytes_crossing;
  }

  void GiveBack(std::span<const size_t> steps, const char* reason) {
    for (const size_t step : steps) steps_[step].cpu_reason = reason;
    gave_back_ = true;
  }

  // A tensor that cannot cross can still lie inside a part on the NPU, as the floats between a
  // DEQUANTIZE and a QUANTIZE do. Where it does not, all its steps run on the CPU, and that may
  // hold for their other tensors in turn.
  void KeepOffNpu(int32_t first) {
    std::vector<int32_t> pending{first};
    std::set<int32_t> seen;
    while (!pending.empty()) {
      const int32_t index = pending.back();
      pending.pop_back();
      const Tensor& tensor = graph_.tensors[index];
      if (CanCrossToNpu(tensor) || !seen.insert(index).second) continue;
      for (const size_t user : UsersOf(index)) {
        if (!IsForNpu(user)) continue;
        Step& step = steps_[user];
        step.cpu_reason =
            fmt::format("onert cannot pass its {} tensor to or from the NPU", NameOf(tensor.type));
        pending.insert(pending.end(), step.reads.begin(), step.reads.end());
        pending.insert(pending.end(), step.writes.begin(), step.writes.end());
      }
    }
    gave_back_ = true;
  }

  // Steps that exchange no tensor with the rest of their turn share its trip, but must still be
  // worth their own bytes.
  Steps WithoutIslands(const Steps& turn) {
    std::map<size_t, size_t> leaders;
    const auto leader_of = [&](size_t step) {
      while (leaders[step] != step) step = leaders[step] = leaders[leaders[step]];
      return step;
    };
    for (const size_t step : turn) {
      leaders[step] = step;
      for (const int32_t input : steps_[step].reads) {
        const size_t writer = writer_[input].value_or(kApplication);
        if (leaders.contains(writer)) leaders[leader_of(writer)] = step;
      }
    }
    std::map<size_t, Steps> islands;
    for (const size_t step : turn) islands[leader_of(step)].push_back(step);
    for (const auto& [leader, island] : islands) {
      if (!IsWorth(BalanceOf(island), 0)) GiveBack(island, kTooSmall);
    }
    Steps kept = turn;
    std::erase_if(kept, [&](size_t step) { return !IsForNpu(step); });
    return kept;
  }

  void AddNpuGroups(std::span<const size_t> steps, std::vector<Group>& groups) {
    if (steps.empty()) return;
    const Balance balance = BalanceOf(steps);
    if (balance.stuck) {
      KeepOffNpu(*balance.stuck);
    } else if (!IsWorth(balance, kTripWork)) {
      GiveBack(steps, kTooSmall);
    } else if (balance.inputs > 0 && std::max(balance.inputs, balance.outputs) <= MAX_TENSORS) {
      groups.push_back({true, {steps.begin(), steps.end()}});
    } else if (steps.size() == 1) {
      GiveBack(steps, "a part on the NPU has from 1 to 16 inputs, and at most 16 outputs");
    } else {
      AddNpuGroups(steps.first(steps.size() / 2), groups);
      AddNpuGroups(steps.subspan(steps.size() / 2), groups);
    }
  }

  const Graph& graph_;
  std::vector<Step>& steps_;
  std::vector<std::optional<size_t>> writer_;  // of each tensor
  std::vector<Steps> readers_;                 // of each tensor
  std::vector<size_t> turns_;                  // of each step
  uint64_t all_macs_ = 0;
  uint64_t all_work_ = 0;
  bool gave_back_ = false;
};

}  // namespace

Result<std::vector<Group>> PlaceSteps(Outline& outline) {
  std::vector<Group> groups = Placer(outline).Run();
  if (const size_t count = std::ranges::count(groups, true, &Group::on_npu); count > kMaxNpuParts) {
    return Unfit("the model would have {} parts on the NPU, and the limit is {}", count,
                 kMaxNpuParts);
  }
  for (const Step& step : outline.steps) {
    if (!step.needs_npu || step.cpu_reason.empty()) continue;
    return Unfit(
        "{} (operator {}) gives its result a scale of its own, which the CPU's kernels would "
        "ignore, and it cannot run on the NPU: {}",
        outline.graph.layers[step.layer].operator_name, step.layer, step.cpu_reason);
  }
  return groups;
}

}  // namespace trinity::model
