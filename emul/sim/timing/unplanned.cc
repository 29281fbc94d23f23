// The traffic of release 0.1, which users' stored figures depend on. It must not change.
#include "emul/sim/timing/cost.h"
#include "emul/sim/timing/memory_plan.h"

namespace trinity::sim {
namespace {

bool IsOutputOf(const model::Workload& previous, const model::Extent& input) {
  const model::Extent& kept = previous.output;
  return kept.segment == input.segment && kept.offset == input.offset && kept.bytes == input.bytes;
}

}  // namespace

MemoryPlan StoreEverything(const Dataflow& flow, const profile::Machine& machine) {
  MemoryPlan plan{.peaks = {.dram_bytes = flow.lasting_bytes + flow.scratch_bytes}};
  std::array<uint32_t, MAX_SEGMENTS> steps_by_segment{};
  const auto written_after = [&](const model::Extent& extent) -> uint32_t& {
    return steps_by_segment[std::min<size_t>(extent.segment, steps_by_segment.size() - 1)];
  };
  const model::Workload* on_chip = nullptr;  // the last instruction, unless it was tiled
  for (const Dataflow::Step& step : flow.steps) {
    const model::Workload& work = step.work;
    const uint64_t memory = MemoryOf(work.unit, machine);
    const MemoryTiling tiling = ChooseTiling(work, memory);
    const bool follows = tiling.tiles == 1 && on_chip != nullptr && on_chip->unit == work.unit;
    Traffic traffic{.tiles = tiling.tiles,
                    .weight_bytes = work.weights.bytes,
                    .input_bytes = tiling.reread_bytes,
                    .store_bytes = work.output.bytes,
                    .weights_after = written_after(work.weights),
                    .wanted_bytes = OperandBytes(work)};
    for (const model::Extent& input : work.inputs) {
      if (input.bytes == 0 || (follows && IsOutputOf(*on_chip, input))) continue;
      traffic.input_bytes += input.bytes;
      traffic.inputs_after = std::max(traffic.inputs_after, written_after(input));
    }
    plan.steps.push_back(traffic);
    written_after(work.output) = static_cast<uint32_t>(plan.steps.size());
    on_chip = tiling.tiles == 1 ? &work : nullptr;
    uint64_t& peak = work.unit == model::Unit::kNna ? plan.peaks.sram_bytes : plan.peaks.dspm_bytes;
    peak = std::max(peak, std::min(traffic.wanted_bytes, memory));
  }
  return plan;
}

}  // namespace trinity::sim
