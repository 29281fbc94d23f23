#pragma once

#include "base/timers.h"
#include "emul/device/driver.h"
#include "emul/device/faults/rule_book.h"
#include "emul/device/models.h"
#include "emul/device/profile_map.h"
#include "emul/runner.h"
#include "emul/settings.h"
#include "profile/counters/device_counters.h"
#include "profile/timing/timing_log.h"
#include "profile/trace/session_trace.h"

namespace trinity::emul {

class Checker;

// What the devices of one emulator are given, and what they share.
struct Common {
  Timers& timers;
  CloseWatcher& close_watcher;
  const Settings settings;
  const trinity_emul_transport transport;
  const Driver driver = DescribeDriver(settings.driver);

  // One of each for each device. With checks, the runner of surveys follows the others.
  std::vector<Runner*> runners;
  std::vector<profile::Machine> machines;
  std::vector<profile::DeviceCounters> counters;
  std::vector<profile::TimingLog> timing_logs;  // which only the chip's clock fills

  Checker* checker = nullptr;  // null without device.check
  std::optional<profile::SessionTrace> trace;
  uint64_t contiguous_bytes = 0;  // declared before `buffers`, whose destructor still lowers it
  Buffers buffers{
      timers, close_watcher, settings.MemoryLimit(),
      [this](uint32_t device, uint64_t bytes) { counters[device].SetMemoryUsed(bytes); }};
  Models models{buffers, driver};
  RuleBook fault_rules{settings.device_count};
  ProfileMap profiles;
  std::array<uint32_t, kMaxDevices> last_request_ids{};  // if devices share ids, only [0] is used
  uint64_t last_file_id = 0;
};

}  // namespace trinity::emul
