// The counters of a TRIV2 device, and the events that change them.
#pragma once

#include <chrono>
#include <optional>

#include "profile/counters/counter_set.h"
#include "profile/profile.h"
#include "profile/request_outcome.h"

namespace trinity::profile {

class DeviceCounters {
 public:
  DeviceCounters(uint32_t device, std::string_view backend);

  // Adds the counters that only the chip's clock has. They come last, and so move no other's id.
  void AddChipCounters();

  void CountIoctl();
  void CountFault();
  void CountRequest(RequestOutcome outcome);
  void CountWork(int64_t total_cycles, const Totals& totals);
  // These two do nothing without AddChipCounters.
  void CountLateCall();
  void SetChipBusy(std::chrono::nanoseconds total);
  void SetQueueDepth(uint64_t requests);
  void SetMemoryUsed(uint64_t bytes);

  // The cycles of all finished requests so far.
  uint64_t cycles() const;

  CounterSet& set() { return set_; }

 private:
  CounterSet set_;
  bool has_macs_;
  std::optional<size_t> chip_busy_index_;
  std::optional<size_t> late_calls_index_;
};

// One client's view of a device's cycles, which it can stop and reset without disturbing others.
class CycleCounter {
 public:
  explicit CycleCounter(uint64_t device_cycles) : seen_(device_cycles) {}

  // Serves EMUL_CYCLE_COUNTER. Fails with EINVAL on an unknown action.
  Status Serve(uint64_t device_cycles, trinity_emul_cycle_counter& call);

 private:
  uint64_t seen_;
  trinity_emul_cycle_counter state_{.enabled = 1};
};

}  // namespace trinity::profile
