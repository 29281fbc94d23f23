#include "emul/sim/timing/memory_plan.h"

#include <map>

#include "emul/sim/timing/cost.h"
#include "emul/sim/timing/placement.h"

namespace trinity::sim {
namespace {

// A tiled instruction needs this fraction of the memory for the tiles that pass through.
constexpr uint64_t kTileBufferDivisor = 4;

// Bytes in use at each step.
class Occupancy {
 public:
  explicit Occupancy(size_t steps) : changes_(steps + 1) {}

  void Add(uint32_t first, uint32_t end, uint64_t bytes) {
    changes_[first] += bytes;
    changes_[end] -= bytes;
  }

  uint64_t Peak() const {
    uint64_t peak = 0;
    for (uint64_t bytes = 0; const uint64_t change : changes_) {
      bytes += change;
      peak = std::max(peak, bytes);
    }
    return peak;
  }

 private:
  std::vector<uint64_t> changes_;
};

// The tensors that wait in one engine's memory for their next use.
class OnChip {
 public:
  struct Stay {
    uint32_t since;  // the step that last used it
    uint64_t bytes;
  };

  uint64_t bytes() const { return bytes_; }

  void Keep(uint32_t tensor, uint32_t next_use, Stay stay) {
    if (waiting_.try_emplace({next_use, tensor}, stay).second) bytes_ += stay.bytes;
  }

  std::optional<Stay> Take(uint32_t tensor, uint32_t step) {
    const auto found = waiting_.extract({step, tensor});
    if (!found) return std::nullopt;
    bytes_ -= found.mapped().bytes;
    return found.mapped();
  }

  void ShrinkTo(uint64_t room) {
    while (bytes_ > room) bytes_ -= waiting_.extract(std::prev(waiting_.end())).mapped().bytes;
  }

 private:
  std::map<std::pair<uint32_t, uint32_t>, Stay> waiting_;  // by next use, and then by tensor
  uint64_t bytes_ = 0;
};

class Planner {
 public:
  Planner(const Dataflow& flow, const profile::Machine& machine)
      : flow_(flow),
        machine_(machine),
        placed_(PlaceParts(flow)),
        lives_(flow.tensors.size()),
        engines_{Engine{.occupancy = Occupancy(flow.steps.size())},
                 Engine{.occupancy = Occupancy(flow.steps.size())}} {}

  MemoryPlan Run() && {
    ListUses();
    MemoryPlan plan;
    plan.steps.reserve(flow_.steps.size());
    for (uint32_t step = 0; step < flow_.steps.size(); ++step) plan.steps.push_back(Fit(step));
    // Only now is it known which tensors are read back, and so have to be stored when written.
    for (uint32_t step = 0; step < flow_.steps.size(); ++step) {
      if (!plan.steps[step].is_placement) plan.steps[step].store_bytes = StoreBytes(step);
    }
    // A tiled step counts as filling its memory, whatever else waits there.
    plan.peaks = {std::min<uint64_t>(engines_[0].occupancy.Peak(), machine_.sram_bytes),
                  std::min<uint64_t>(engines_[1].occupancy.Peak(), machine_.dspm_bytes),
                  PeakDram()};
    return plan;
  }

 private:
  using Access = Placement::Access;

  struct Life {
    uint32_t first_write = kNone;
    uint32_t last_access = 0;
    uint32_t written_after = 0;  // this many steps
    bool is_in_dram = false;
  };

  struct Engine {
    OnChip on_chip;
    Occupancy occupancy;
    std::vector<std::vector<uint32_t>> uses;  // each tensor's steps to come, the next one last
  };

  // One step, as its operands are gone through.
  struct Fitting {
    uint32_t step;
    bool is_tiled;
    uint64_t room;  // for more tensors to stay whole
    Traffic traffic;
    model::Workload moved;  // has only the bytes that go to or from DRAM
    std::vector<uint32_t> held;
  };

  Engine& EngineOf(uint32_t step) {
    return engines_[flow_.steps[step].work.unit == model::Unit::kNna ? 0 : 1];
  }

  void ListUses() {
    for (Engine& engine : engines_) engine.uses.resize(flow_.tensors.size());
    for (auto step = static_cast<uint32_t>(flow_.steps.size()); step-- > 0;) {
      for (const Access& access : placed_.accesses[step]) {
        EngineOf(step).uses[access.tensor].push_back(step);
      }
    }
  }

  // Either the operand's whole tensor is on the chip during the step, or its bytes pass through.
  void FitOperand(const Access& access, Fitting& fitting) {
    Engine& engine = EngineOf(fitting.step);
    Life& life = lives_[access.tensor];
    std::vector<uint32_t>& uses = engine.uses[access.tensor];
    uses.pop_back();
    const uint64_t whole = placed_.own_bytes[access.tensor];
    const bool writes = access.role == model::kOutput;
    const std::optional<OnChip::Stay> stay = engine.on_chip.Take(access.tensor, fitting.step);
    const bool arrives = writes ? life.first_write == kNone && (!fitting.is_tiled || !uses.empty())
                                : !fitting.is_tiled && access.bytes >= whole;
    const uint64_t more_room = fitting.is_tiled ? whole : whole - std::min(access.bytes, whole);
    const bool is_held = (stay || arrives) && more_room <= fitting.room;
    if (is_held) {
      fitting.room -= more_room;
      if (!uses.empty()) fitting.held.push_back(access.tensor);
      if (stay) engine.occupancy.Add(stay->since + 1, fitting.step, whole);
    }
    if (!is_held || (!writes && !stay)) {
      life.is_in_dram = true;
      OperandOf(fitting.moved, access.role).bytes += access.bytes;
      Traffic& traffic = fitting.traffic;
      uint32_t& after =
          access.role == model::kWeights ? traffic.weights_after : traffic.inputs_after;
      if (!writes) after = std::max(after, life.written_after);
    }
    life.last_access = fitting.step;
    if (writes) {
      life.first_write = std::min(life.first_write, fitting.step);
      life.written_after = fitting.step + 1;
    }
  }

  Traffic Fit(uint32_t step) {
    const std::vector<Access>& accesses = placed_.accesses[step];
    if (accesses.empty()) return {.is_placement = true};
    Engine& engine = EngineOf(step);
    const uint64_t memory = MemoryOf(flow_.steps[step].work.unit, machine_);
    uint64_t operands = 0;
    for (const Access& access : accesses) operands += access.bytes;
    const bool is_tiled = operands > memory;
    const uint64_t room = memory - (is_tiled ? memory / kTileBufferDivisor : operands);

    Fitting fitting{step, is_tiled, room, {}, flow_.steps[step].work};
    for (const model::Role role : model::kRoles) OperandOf(fitting.moved, role).bytes = 0;
    for (const Access& access : accesses) FitOperand(access, fitting);
    const uint64_t in_use = is_tiled ? memory : memory - fitting.room;
    Traffic traffic = fitting.traffic;
    traffic.wanted_bytes = is_tiled ? operands : in_use + engine.on_chip.bytes();
    engine.on_chip.ShrinkTo(fitting.room);
    engine.occupancy.Add(step, step + 1, in_use);

    const uint64_t whole_tensors = room - fitting.room + engine.on_chip.bytes();
    const MemoryTiling tiling =
        is_tiled ? ChooseTiling(fitting.moved, memory - whole_tensors) : MemoryTiling();
    for (const uint32_t tensor : fitting.held) {
      if (engine.uses[tensor].empty()) continue;
      engine.on_chip.Keep(tensor, engine.uses[tensor].back(), {step, placed_.own_bytes[tensor]});
    }
    traffic.tiles = tiling.tiles;
    traffic.weight_bytes = fitting.moved.weights.bytes;
    traffic.input_bytes =
        fitting.moved.inputs[0].bytes + fitting.moved.inputs[1].bytes + tiling.reread_bytes;
    return traffic;
  }

  uint64_t StoreBytes(uint32_t step) const {
    const auto [tensor, bytes, role] = placed_.accesses[step].back();
    if (lives_[tensor].is_in_dram) return bytes;
    const uint64_t results = placed_.result_bytes[tensor];
    return results > 0 ? Scaled(bytes, results, placed_.own_bytes[tensor]) : 0;
  }

  uint64_t PeakDram() const {
    Occupancy scratch(flow_.steps.size());
    for (size_t tensor = 0; tensor < lives_.size(); ++tensor) {
      const Life& life = lives_[tensor];
      if (!life.is_in_dram || life.first_write == kNone) continue;
      scratch.Add(life.first_write, life.last_access + 1,
                  placed_.own_bytes[tensor] -
                      std::min(placed_.result_bytes[tensor], placed_.own_bytes[tensor]));
    }
    return flow_.lasting_bytes + scratch.Peak();
  }

  const Dataflow& flow_;
  const profile::Machine& machine_;
  const Placement placed_;
  std::vector<Life> lives_;
  std::array<Engine, 2> engines_;  // the accelerator, and then the DSP
};

}  // namespace

MemoryPlan PlanMemory(const Dataflow& flow, const profile::Machine& machine) {
  return Planner(flow, machine).Run();
}

}  // namespace trinity::sim
