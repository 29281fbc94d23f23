// The part of a device's vtable that watches it: counters and the trace. docs/profiling.md gives
// the errors of its commands.
#pragma once

#include <misc/trinity_emul_counters.h>

#include <chrono>
#include <string_view>

#include "ioctl/caller.h"

namespace trinity {

struct Client;

struct AnsweredIoctl {
  std::string_view name;
  std::string_view arguments;
  std::string_view result;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

class Instruments {
 public:
  virtual ~Instruments() = default;

  virtual void CountIoctl() = 0;
  virtual bool tracing() const = 0;
  // Only while tracing.
  virtual void TraceIoctl(const Identity& caller, const AnsweredIoctl&) = 0;

  virtual Status DescribeCounter(const Client&, trinity_emul_counter_info&) = 0;
  virtual Status SelectCounters(const Client&, trinity_emul_counter_selection&) = 0;
  virtual Status GetCounterStatus(const Client&, trinity_emul_counter_status&) = 0;
  virtual Status ListActiveCounters(const Client&, trinity_emul_active_counters&) = 0;
  virtual Status ReadSamples(const Client&, trinity_emul_counter_samples&) = 0;
  virtual Status UseCycleCounter(const Client&, trinity_emul_cycle_counter&) = 0;
  virtual Status TraceEvent(const Client&, trinity_emul_trace_event&) = 0;
};

}  // namespace trinity
