#include "emul/sim/timing/schedule.h"

#include <algorithm>
#include <utility>

#include "emul/sim/timing/cost.h"
#include "model/program.h"

namespace trinity::sim {
namespace {

using model::Unit;
using model::Workload;
using profile::Block;
using profile::Machine;

constexpr uint64_t kSliceBytes = 128 << 10;
constexpr uint64_t kMaxSlices = 8;

// An instruction has a record for its first weights, and three for each slice.
static_assert(model::kMaxInstructions * (1 + 3) <= profile::kMaxRecords);
uint64_t SliceLimit(size_t instructions) {
  return std::min<uint64_t>(kMaxSlices,
                            (profile::kMaxRecords / std::max<size_t>(instructions, 1) - 1) / 3);
}

// Part `index` of `total`, cut into `count` parts that add up to it.
uint64_t Share(uint64_t total, uint64_t index, uint64_t count) {
  return total / count + (index < total % count ? 1 : 0);
}

struct EngineBlocks {
  Block load;
  Block compute;
  Block store;
};

// What an instruction moves and computes, over all its slices.
struct Task {
  EngineBlocks engine;
  uint64_t slices;
  uint64_t cycles;
  uint64_t macs;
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

  void Issue(const Workload& work, const Traffic& traffic) {
    if (!traffic.is_placement) IssueRecords(work, traffic);
    stored_at_.push_back(stored_.newer);
    const model::Shape& shape = work.output_shape;
    profile_.instructions.push_back(
        {.name = std::string(work.name),
         .opcode = work.opcode,
         .tiles = static_cast<uint32_t>(std::min<uint64_t>(traffic.tiles, UINT32_MAX)),
         .output_shape = {shape.batch, shape.height, shape.width, shape.channels}});
    // A copy knows only its own piece of the tensor, which would pass for the layer's output.
    const bool is_copy = work.kind == model::WorkKind::kDataMovement;
    if (is_copy) profile_.instructions.back().output_shape = {};
  }

  profile::Profile Finish() && {
    // Even an empty program takes the cycles to start it.
    profile_.total_cycles = std::max<int64_t>(stored_.newer, machine_.setup_cycles);
    return std::move(profile_);
  }

 private:
  void IssueRecords(const Workload& work, const Traffic& traffic) {
    // The first weights can be loaded without waiting for the inputs.
    const uint64_t first_weights = std::min(traffic.weight_bytes, kSliceBytes);
    const Task task{.engine = work.unit == Unit::kNna
                                  ? EngineBlocks{Block::kNnaDmaIn, Block::kNna, Block::kNnaDmaOut}
                                  : EngineBlocks{Block::kDspDmaIn, Block::kDsp, Block::kDspDmaOut},
                    .slices = std::clamp<uint64_t>(
                        DivideRoundingUp(OperandBytes(work), kSliceBytes), 1, slice_limit_),
                    .cycles = ComputeCycles(work, machine_),
                    .macs = std::min(work.macs, kCeiling),
                    .load_bytes = std::min(
                        traffic.weight_bytes - first_weights + traffic.input_bytes, kCeiling),
                    .store_bytes = std::min(traffic.store_bytes, kCeiling),
                    .loadable_at = stored_at_[traffic.inputs_after]};
    Transfer(task.engine.load, first_weights,
             std::max(stored_at_[traffic.weights_after], computed_.older));
    for (uint64_t slice = 0; slice < task.slices; ++slice) IssueSlice(task, slice);
  }

  void IssueSlice(const Task& task, uint64_t slice) {
    Transfer(task.engine.load, Share(task.load_bytes, slice, task.slices),
             std::max(task.loadable_at, computed_.older));
    const uint64_t cycles =
        DivideRoundingUp(task.cycles, task.slices) + (slice == 0 ? machine_.setup_cycles : 0);
    const int64_t start = std::max({read_free_at_, computed_.newer, stored_.older});
    computed_.Push(Add({.block = task.engine.compute,
                        .start = start,
                        .macs = Share(task.macs, slice, task.slices)},
                       cycles));
    Transfer(task.engine.store, Share(task.store_bytes, slice, task.slices), computed_.newer);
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
  std::vector<int64_t> stored_at_{
      0};  // when the first so many instructions had stored their outputs
};

}  // namespace

profile::Profile Schedule(const Dataflow& flow, const MemoryPlan& plan, const Machine& machine) {
  Scheduler scheduler(machine, SliceLimit(flow.steps.size()));
  for (size_t i = 0; i < flow.steps.size(); ++i) scheduler.Issue(flow.steps[i].work, plan.steps[i]);
  profile::Profile profile = std::move(scheduler).Finish();
  profile.peaks = plan.peaks;
  return profile;
}

}  // namespace trinity::sim
