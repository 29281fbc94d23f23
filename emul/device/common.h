#pragma once

#include "base/timers.h"
#include "emul/device/faults/rule_book.h"
#include "emul/device/models.h"
#include "emul/device/profile_map.h"
#include "emul/runner.h"
#include "emul/settings.h"
#include "profile/counters/device_counters.h"
#include "profile/trace/session_trace.h"

namespace trinity::emul {

// What the devices of one emulator are given, and what they share.
struct Common {
  Timers& timers;
  CloseWatcher& close_watcher;
  const Settings settings;
  const trinity_emul_transport transport;

  // One of each for each device.
  std::vector<Runner*> runners;
  std::vector<profile::Machine> machines;
  std::vector<profile::DeviceCounters> counters;

  std::optional<profile::SessionTrace> trace;
  Buffers buffers{
      timers, close_watcher, settings.MemoryLimit(),
      [this](uint32_t device, uint64_t bytes) { counters[device].SetMemoryUsed(bytes); }};
  Models models{buffers};
  RuleBook fault_rules{settings.device_count};
  ProfileMap profiles;
  uint32_t last_request_id = 0;
  uint64_t last_file_id = 0;
};

}  // namespace trinity::emul
