// The C functions for events and cycle counters.
#include <misc/trinity_emul_counters.h>
#include <npu_events.h>

#include <cstdlib>

#include "base/log.h"
#include "base/text.h"
#include "host/api.h"
#include "profile/events/event_log.h"

using namespace trinity;
using namespace trinity::host;
using profile::EventLog;

struct npu_profiler {
  EventLog log;
};

namespace {

static_assert(NPU_EVENT_TAG_MAX == TRINITY_EMUL_TAG_MAX);
static_assert(NPU_PROFILER_MAX_EVENTS == EventLog::kMaxCapacity);

Result<profile::CycleReading> UseCycleCounter(const Handle& handle, uint32_t action) {
  trinity_emul_cycle_counter call{.action = action};
  TRY(handle.node().Send(ioctls::kEmulCycleCounter, call));
  return profile::CycleReading{call.cycles, call.num_resets};
}

int ControlCycleCounter(const char* function, npudev_h dev, uint32_t action) {
  return Call(function, dev, [&](const Handle& handle) -> Status {
    TRY(UseCycleCounter(handle, action));
    return {};
  });
}

// It finds the handle at each reading, so that an open event does not keep a device open.
Result<profile::DeviceClock> ClockOf(npudev_h dev) {
  const auto read = [dev]() -> Result<profile::CycleReading> {
    return UseCycleCounter(*TRY(FindHandle(dev)), TRINITY_EMUL_CYCLES_READ);
  };
  const uint32_t device = TRY(FindHandle(dev))->node().index();
  return profile::DeviceClock{device, read};
}

int32_t DeviceOf(const profile::Event& event) {
  return event.device ? static_cast<int32_t>(*event.device) : -1;
}

// The node is opened only under `triv2 run --trace`, and is never closed: to the driver, a close is
// the end of the application.
void SendToTrace(const profile::Event& event) {
  static const auto* const node = std::getenv(TRINITY_EMUL_TRACING_VARIABLE) != nullptr
                                      ? new Result<DeviceNode>(DeviceNode::Open(0))
                                      : nullptr;
  if (node == nullptr || !*node) return;
  trinity_emul_trace_event call{.start_ns = event.start_ns,
                                .end_ns = event.end_ns,
                                .cycles = event.cycles,
                                .device = DeviceOf(event),
                                .nested = event.nested};
  SetField(call.tag, event.tag);
  const auto sent = (*node)->Send(ioctls::kEmulTraceEvent, call);
  if (!sent) log::Warning("event {} is not in the trace: {}", event.tag, sent.error().reason);
}

template <class Body>
int WithLog(const char* function, npu_profiler_h profiler, const Body& body) {
  return Call(function, [&]() -> Status {
    TRY(Require(profiler, "profiler"));
    return body(profiler->log);
  });
}

}  // namespace

int getNPU_cycleCounter(npudev_h dev, uint64_t* cycles) {
  return Call(__func__, dev, [&](const Handle& handle) -> Status {
    TRY(Require(cycles, "cycles"));
    *cycles = TRY(UseCycleCounter(handle, TRINITY_EMUL_CYCLES_READ)).cycles;
    return {};
  });
}

int enableNPU_cycleCounter(npudev_h dev, bool enabled) {
  return ControlCycleCounter(__func__, dev,
                             enabled ? TRINITY_EMUL_CYCLES_ENABLE : TRINITY_EMUL_CYCLES_DISABLE);
}

int resetNPU_cycleCounter(npudev_h dev) {
  return ControlCycleCounter(__func__, dev, TRINITY_EMUL_CYCLES_RESET);
}

int createNPU_profiler(uint32_t max_events, npu_profiler_h* profiler) {
  return Call(__func__, [&]() -> Status {
    TRY(Require(static_cast<const void*>(profiler), "profiler"));
    if (max_events == 0 || max_events > EventLog::kMaxCapacity) {
      return Fail(EINVAL, "max_events must be from 1 to {}", EventLog::kMaxCapacity);
    }
    *profiler = new npu_profiler{EventLog(max_events)};
    return {};
  });
}

void destroyNPU_profiler(npu_profiler_h profiler) { delete profiler; }

int beginNPU_event(npu_profiler_h profiler, npudev_h dev, const char* tag, uint64_t* id) {
  bool lost = false;
  const int result = WithLog(__func__, profiler, [&](EventLog& events) -> Status {
    TRY(Require(id, "id"));
    *id = EventLog::kLost;
    TRY(Require(tag, "tag"));
    std::optional<profile::DeviceClock> clock;
    if (dev != nullptr) clock = TRY(ClockOf(dev));
    const Result<uint64_t> begun = events.Begin(tag, std::move(clock));
    // A loop that outruns its profiler should not flood the log too.
    lost = !begun && begun.error().code == ENOSPC && events.GetUsage().num_lost > 1;
    if (!lost) *id = TRY(begun);
    return {};
  });
  return lost ? -ENOSPC : result;
}

int endNPU_event(npu_profiler_h profiler, uint64_t id) {
  return WithLog(__func__, profiler, [&](EventLog& events) -> Status {
    if (id != EventLog::kLost) SendToTrace(TRY(events.End(id)));
    return {};
  });
}

int getNPU_eventCount(npu_profiler_h profiler, uint32_t* num_events, uint64_t* num_lost) {
  return WithLog(__func__, profiler, [&](const EventLog& events) -> Status {
    const EventLog::Usage usage = events.GetUsage();
    if (num_events != nullptr) *num_events = usage.num_events;
    if (num_lost != nullptr) *num_lost = usage.num_lost;
    return {};
  });
}

int getNPU_event(npu_profiler_h profiler, uint32_t index, npu_event* event) {
  return WithLog(__func__, profiler, [&](const EventLog& events) -> Status {
    TRY(Require(event, "event"));
    const profile::Event found = TRY(events.At(index));
    *event = {.device = DeviceOf(found),
              .thread = found.thread,
              .depth = found.depth,
              .ended = found.ended,
              .start_ns = found.start_ns,
              .end_ns = found.end_ns,
              .cycles = found.cycles};
    SetField(event->tag, found.tag);
    return {};
  });
}

int getNPU_eventTotals(npu_profiler_h profiler, const char* tag, npu_event_totals* totals) {
  return WithLog(__func__, profiler, [&](const EventLog& events) -> Status {
    TRY(Require(totals, "totals"));
    const profile::EventTotals sums = tag != nullptr ? events.Totals(tag) : events.Totals({});
    *totals = {sums.cycles, sums.host_ns, sums.num_events};
    return {};
  });
}

int writeNPU_eventLog(npu_profiler_h profiler, FILE* stream) {
  return WithLog(__func__, profiler, [&](const EventLog& events) -> Status {
    TRY(Require(stream, "stream"));
    if (fputs(events.Text().c_str(), stream) < 0 || fflush(stream) != 0) {
      return FailErrno("cannot write the event log");
    }
    return {};
  });
}

int clearNPU_events(npu_profiler_h profiler) {
  return WithLog(__func__, profiler, [&](EventLog& events) -> Status {
    events.Clear();
    return {};
  });
}
