#include "profile/counters/device_counters.h"

namespace trinity::profile {
namespace {

// Local ids. They are public, so new ones go at the end.
enum DeviceId : uint32_t {
  kIoctls,
  kQueueDepth,
  kMemoryUsed,
  kFirstOutcome,
  kFaults = kFirstOutcome + kOutcomeNames.size(),
  kNumDeviceIds,  // on the host's clock
  kChipBusy = kNumDeviceIds,
  kLateCalls
};
enum BackendId : uint32_t {
  kCycles,
  kDramRead,
  kDramWrite,
  kSramRead,
  kSramWrite,
  kFirstActive,
  kFirstIdle = kFirstActive + kBlocks.size(),
  kMacs = kFirstIdle + kBlocks.size()
};

// In the order of their local ids.
std::vector<Counter> OwnCounters() {
  return {
      {kIoctls, "driver", "ioctls", "calls", "Commands received"},
      {kQueueDepth, "requests", "queue_depth", "requests", "Requests waiting or running", true},
      {kMemoryUsed, "memory", "memory_used", "bytes", "Device memory in buffers", true},
      {kFirstOutcome, "requests", "requests_finished", "requests", "Ran to the end"},
      {kFirstOutcome + 1, "requests", "requests_failed", "requests", "Ended with any other error"},
      {kFirstOutcome + 2, "requests", "requests_timed_out", "requests", "Outlasted their timeout"},
      {kFirstOutcome + 3, "requests", "requests_stopped", "requests", "Were stopped"},
      {kFaults, "driver", "faults_injected", "calls", "Calls that a fault rule acted on"},
  };
}

bool HasMacs(std::string_view backend) { return backend == "sim"; }

// In the order of their local ids. A back end has the ones that its profiles can feed.
std::vector<Counter> CountersOf(std::string_view backend) {
  std::vector<Counter> counters{
      {kCycles, "time", "cycles", "cycles", "Estimated cycles of finished requests"},
      {kDramRead, "memory", "dram_read", "bytes", "Read from DRAM"},
      {kDramWrite, "memory", "dram_write", "bytes", "Written to DRAM"},
      {kSramRead, "memory", "sram_read", "bytes", "Read from on-chip memory by DMA"},
      {kSramWrite, "memory", "sram_write", "bytes", "Written to on-chip memory by DMA"},
  };
  for (const std::string_view state : {"active", "idle"}) {
    for (const Block block : kBlocks) {
      counters.push_back({static_cast<uint32_t>(counters.size()), "blocks",
                          fmt::format("{}_{}", BlockName(block), state), "cycles",
                          fmt::format("Cycles of requests with {} {}", BlockName(block), state)});
    }
  }
  if (HasMacs(backend)) {
    counters.push_back({kMacs, "compute", "macs", "MACs", "Multiply-accumulates"});
  }
  return counters;
}

}  // namespace

DeviceCounters::DeviceCounters(uint32_t device, std::string_view backend)
    : set_(device), has_macs_(HasMacs(backend)) {
  for (Counter& each : OwnCounters()) set_.directory().Register("device", std::move(each)).value();
  for (Counter& each : CountersOf(backend)) {
    set_.directory().Register(backend, std::move(each)).value();
  }
}

void DeviceCounters::AddChipCounters() {
  const auto add = [&](Counter counter) {
    return set_.directory().Register("device", std::move(counter)).value();
  };
  chip_busy_index_ = add({kChipBusy, "time", "chip_busy", "ns", "Time in which the chip worked"});
  late_calls_index_ =
      add({kLateCalls, "requests", "late_calls", "calls", "Returned later than on the chip"});
}

void DeviceCounters::CountLateCall() {
  if (late_calls_index_) ++set_.Change()[*late_calls_index_];
}

void DeviceCounters::SetChipBusy(std::chrono::nanoseconds total) {
  if (chip_busy_index_) set_.Change()[*chip_busy_index_] = total.count();
}

void DeviceCounters::CountIoctl() { ++set_.Change()[kIoctls]; }

void DeviceCounters::CountFault() { ++set_.Change()[kFaults]; }

void DeviceCounters::CountRequest(RequestOutcome outcome) {
  ++set_.Change()[kFirstOutcome + static_cast<size_t>(outcome)];
}

void DeviceCounters::CountWork(int64_t total_cycles, const Totals& totals) {
  const std::span<uint64_t> values = set_.Change().subspan(kNumDeviceIds);
  const auto cycles = static_cast<uint64_t>(total_cycles);
  values[kCycles] += cycles;
  values[kDramRead] += totals.dram_read;
  values[kDramWrite] += totals.dram_write;
  values[kSramRead] += totals.sram_read;
  values[kSramWrite] += totals.sram_write;
  if (has_macs_) values[kMacs] += totals.macs;
  for (size_t block = 0; block < kBlocks.size(); ++block) {
    // Another simulator's records may overlap within a block.
    const uint64_t active = std::min(totals.active_cycles[block], cycles);
    values[kFirstActive + block] += active;
    values[kFirstIdle + block] += cycles - active;
  }
}

void DeviceCounters::SetQueueDepth(uint64_t requests) { set_.Change()[kQueueDepth] = requests; }

void DeviceCounters::SetMemoryUsed(uint64_t bytes) { set_.Change()[kMemoryUsed] = bytes; }

uint64_t DeviceCounters::cycles() const { return set_.Value(size_t{kNumDeviceIds} + kCycles); }

Status CycleCounter::Serve(uint64_t device_cycles, trinity_emul_cycle_counter& call) {
  const uint64_t elapsed = device_cycles - std::exchange(seen_, device_cycles);
  if (state_.enabled != 0) state_.cycles += elapsed;
  switch (call.action) {
    case TRINITY_EMUL_CYCLES_READ:
      break;
    case TRINITY_EMUL_CYCLES_ENABLE:
      state_.enabled = 1;
      break;
    case TRINITY_EMUL_CYCLES_DISABLE:
      state_.enabled = 0;
      break;
    case TRINITY_EMUL_CYCLES_RESET:
      state_.cycles = 0;
      ++state_.num_resets;
      break;
    default:
      return Fail(EINVAL, "unknown action {} on the cycle counter", +call.action);
  }
  state_.action = call.action;
  call = state_;
  return {};
}

}  // namespace trinity::profile
