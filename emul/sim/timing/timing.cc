// Lays instructions out in time. Each is cut into slices that flow through load, compute and store,
// so that one slice's transfers overlap its neighbours' computation.
//
// The slices depend on the program alone, and every start is a maximum of earlier ends. That is why
// a machine that is no better in any figure can never come out faster.
#include "emul/sim/timing/timing.h"

#include <algorithm>

#include "base/text.h"
#include "emul/sim/timing/cost.h"

namespace trinity::sim {
namespace {

using model::Extent;
using model::Unit;
using model::Workload;
using profile::Block;

constexpr uint64_t kSliceBytes = 128 << 10;
constexpr uint64_t kMaxSlices = 8;

// An instruction has a record for its first weights, and three for each slice.
static_assert(model::kMaxInstructions * (1 + 3) <= profile::kMaxRecords);
uint64_t SliceLimit(size_t instructions) {
  return std::min(kMaxSlices, (profile::kMaxRecords / std::max<size_t>(instructions, 1) - 1) / 3);
}

// Part `index` of `total`, cut into `count` parts that add up to it.
uint64_t Share(uint64_t total, uint64_t index, uint64_t count) {
  return total / count + (index < total % count ? 1 : 0);
}

struct Engine {
  Block load;
  Block compute;
  Block store;
};

// What an instruction moves and computes, over all its slices.
struct Plan {
  Engine engine;
  uint64_t slices;
  uint64_t cycles;
  uint64_t macs;
  uint64_t prefetch_bytes;  // weights, which need not wait for the inputs
  uint64_t load_bytes;
  uint64_t store_bytes;
  int64_t loadable_at;
};

// When the last two slices left a stage. With two buffers, the next one reuses the older's.
struct LastTwo {
  int64_t older = 0;
  int64_t newer = 0;
  void Push(int64_t end) { older = std::exchange(newer, end); }
};

class Scheduler {
 public:
  Scheduler(const Machine& machine, uint64_t slice_limit)
      : machine_(machine), slice_limit_(slice_limit), profile_{.machine = machine} {}

  void Issue(const Workload& work) {
    const MemoryTiling tiling =
        ChooseTiling(work, work.unit == Unit::kNna ? machine_.sram_bytes : machine_.dspm_bytes);
    if (tiling.tiles > 1) on_chip_ = nullptr;
    const Plan plan = MakePlan(work, tiling);
    Transfer(plan.engine.load, plan.prefetch_bytes,
             std::max(WrittenAt(work.weights), computed_.older));
    for (uint64_t slice = 0; slice < plan.slices; ++slice) IssueSlice(plan, slice);

    WrittenAt(work.output) = stored_.newer;
    on_chip_ = tiling.tiles == 1 ? &work : nullptr;
    const model::Shape& shape = work.output_shape;
    profile_.instructions.push_back(
        {.name = std::string(work.name),
         .opcode = work.opcode,
         .tiles = static_cast<uint32_t>(std::min<uint64_t>(tiling.tiles, UINT32_MAX)),
         .output_shape = {shape.batch, shape.height, shape.width, shape.channels}});
    // A copy knows only its own piece of the tensor, which would pass for the layer's output.
    const bool is_copy = work.kind == model::WorkKind::kDataMovement;
    if (is_copy) profile_.instructions.back().output_shape = {};
  }

  profile::Profile Finish() && {
    // Even an empty program has to be started.
    profile_.total_cycles = std::max<int64_t>(stored_.newer, machine_.setup_cycles);
    return std::move(profile_);
  }

 private:
  int64_t& WrittenAt(const Extent& extent) {
    return written_at_[std::min<size_t>(extent.segment, written_at_.size() - 1)];
  }

  bool IsOnChip(const Workload& work, const Extent& input) const {
    if (on_chip_ == nullptr || on_chip_->unit != work.unit) return false;
    const Extent& kept = on_chip_->output;
    return kept.segment == input.segment && kept.offset == input.offset &&
           kept.bytes == input.bytes;
  }

  Plan MakePlan(const Workload& work, const MemoryTiling& tiling) {
    const uint64_t operand_bytes =
        work.inputs[0].bytes + work.inputs[1].bytes + work.weights.bytes + work.output.bytes;
    Plan plan{.engine = work.unit == Unit::kNna
                            ? Engine{Block::kNnaDmaIn, Block::kNna, Block::kNnaDmaOut}
                            : Engine{Block::kDspDmaIn, Block::kDsp, Block::kDspDmaOut},
              .slices = std::clamp<uint64_t>(DivideRoundingUp(operand_bytes, kSliceBytes), 1,
                                             slice_limit_),
              .cycles = ComputeCycles(work, machine_),
              .macs = std::min(work.macs, kCeiling),
              .prefetch_bytes = std::min(work.weights.bytes, kSliceBytes),
              .store_bytes = std::min(work.output.bytes, kCeiling)};
    plan.load_bytes = work.weights.bytes - plan.prefetch_bytes + tiling.reread_bytes;
    for (const Extent& input : work.inputs) {
      if (input.bytes == 0 || IsOnChip(work, input)) continue;
      plan.load_bytes += input.bytes;
      plan.loadable_at = std::max(plan.loadable_at, WrittenAt(input));
    }
    plan.load_bytes = std::min(plan.load_bytes, kCeiling);
    return plan;
  }

  void IssueSlice(const Plan& plan, uint64_t slice) {
    Transfer(plan.engine.load, Share(plan.load_bytes, slice, plan.slices),
             std::max(plan.loadable_at, computed_.older));
    const uint64_t cycles =
        DivideRoundingUp(plan.cycles, plan.slices) + (slice == 0 ? machine_.setup_cycles : 0);
    const int64_t start = std::max({read_free_at_, computed_.newer, stored_.older});
    computed_.Push(Add({.block = plan.engine.compute,
                        .start = start,
                        .macs = Share(plan.macs, slice, plan.slices)},
                       cycles));
    Transfer(plan.engine.store, Share(plan.store_bytes, slice, plan.slices), computed_.newer);
    stored_.Push(std::max(write_free_at_, computed_.newer));
  }

  // Both engines share one channel from DRAM, and one to it.
  void Transfer(Block block, uint64_t bytes, int64_t earliest) {
    if (bytes == 0) return;
    int64_t& free_at = profile::Loads(block) ? read_free_at_ : write_free_at_;
    free_at =
        Add({.block = block,
             .start = std::max(free_at, earliest),
             .dram_bytes = bytes,
             .sram_bytes = bytes},
            machine_.dma_latency_cycles + DivideRoundingUp(bytes, machine_.dram_bytes_per_cycle));
  }

  // Returns the record's end.
  int64_t Add(profile::Record record, uint64_t cycles) {
    record.instruction = static_cast<uint32_t>(profile_.instructions.size());
    record.end = record.start + static_cast<int64_t>(cycles);
    profile_.records.push_back(record);
    return record.end;
  }

  const Machine& machine_;
  uint64_t slice_limit_;
  profile::Profile profile_;
  int64_t read_free_at_ = 0;
  int64_t write_free_at_ = 0;
  LastTwo computed_;
  LastTwo stored_;
  // By segment, since an operand with gaps does not say how far it reaches.
  std::array<int64_t, TRIV2_MAX_SEGMENTS> written_at_{};
  const Workload* on_chip_ = nullptr;  // the last instruction, if its whole output is still there
};

}  // namespace

Machine BuiltInMachine(uint32_t tops) {
  const bool small = tops == 2;
  Machine machine{.clock_mhz = 1000,
                  .mac_rows = small ? 32U : 64U,
                  .mac_columns = small ? 32U : 64U,
                  .dsp_lanes = small ? 32U : 64U,
                  .sram_bytes = small ? 512U << 10 : 2U << 20,
                  .dspm_bytes = 0x30000,
                  .dram_bytes_per_cycle = small ? 8U : 16U,
                  .dma_latency_cycles = 100,
                  .setup_cycles = 200};
  SetField(machine.name, small ? "TRIV2, 2 TOPS" : "TRIV2, 8 TOPS");
  return machine;
}

profile::Profile EstimateProfile(std::span<const Workload> workloads, const Machine& machine) {
  Scheduler scheduler(machine, SliceLimit(workloads.size()));
  for (const Workload& work : workloads) scheduler.Issue(work);
  return std::move(scheduler).Finish();
}

}  // namespace trinity::sim
