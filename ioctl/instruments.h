// The part of a device's vtable that watches it: counters and the trace. docs/profiling.md gives
// the errors of its commands.
#pragma once

#include <misc/trinity_emul_counters.h>

#include "ioctl/call.h"

namespace trinity {

struct Caller;

class Instruments {
 public:
  virtual ~Instruments() = default;

  virtual Status DescribeCounter(const Caller&, trinity_emul_counter_info&) = 0;
  virtual Status SelectCounters(const Caller&, trinity_emul_counter_selection&) = 0;
  virtual Status GetCounterStatus(const Caller&, trinity_emul_counter_status&) = 0;
  virtual Status ListActiveCounters(const Caller&, trinity_emul_active_counters&) = 0;
  virtual Status ReadSamples(const Caller&, trinity_emul_counter_samples&) = 0;
  virtual Status UseCycleCounter(const Caller&, trinity_emul_cycle_counter&) = 0;
  virtual Status TraceEvent(const Caller&, trinity_emul_trace_event&) = 0;
  virtual Status GetUsage(const Caller&, trinity_emul_usage&) = 0;
};

}  // namespace trinity
