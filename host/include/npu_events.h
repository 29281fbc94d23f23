/*
 * Tagged events and cycle counters: an addition to libnpu-engine that Samsung's library lacks.
 * docs/profiling.md is its manual. The conventions are those of libnpuhost.h.
 */
#ifndef NPU_ENGINE_NPU_EVENTS_H
#define NPU_ENGINE_NPU_EVENTS_H

#include <stdio.h>

#include "libnpuhost.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define NPU_EVENT_TAG_MAX 128
#define NPU_PROFILER_MAX_EVENTS (1 << 20)

typedef struct npu_profiler* npu_profiler_h;

typedef struct {
  char tag[NPU_EVENT_TAG_MAX];
  int32_t device; /* -1 for an event on the host */
  int32_t thread; /* that began it */
  uint32_t depth; /* that thread's events that were open then */
  uint32_t ended;
  uint64_t start_ns; /* CLOCK_MONOTONIC */
  uint64_t end_ns;
  uint64_t cycles;
} npu_event;

typedef struct {
  uint64_t cycles;  /* of ended events on devices */
  uint64_t host_ns; /* of ended events on the host */
  uint64_t num_events;
} npu_event_totals;

/*
 * Each handle has a counter of its device's cycles, which starts at 0 and enabled. It advances when
 * any request on the device finishes. These fail with -ENOTTY on real hardware.
 */
int getNPU_cycleCounter(npudev_h dev, uint64_t* cycles);
int enableNPU_cycleCounter(npudev_h dev, bool enabled);
int resetNPU_cycleCounter(npudev_h dev);

/* One profiler serves any number of devices and threads, and holds `max_events` events. */
int createNPU_profiler(uint32_t max_events, npu_profiler_h* profiler);
/* Accepts null. No other call on the profiler may be in progress. */
void destroyNPU_profiler(npu_profiler_h profiler);

/*
 * Times an event with the cycle counter of `dev` or, if that is null, with the host's clock. A full
 * profiler counts the event as lost, gives -ENOSPC and sets `id` to 0, which may still be ended.
 */
int beginNPU_event(npu_profiler_h profiler, npudev_h dev, const char* tag, uint64_t* id);
/* In any order, and from any thread. Gives -ENOENT unless the event is open. */
int endNPU_event(npu_profiler_h profiler, uint64_t id);

/* Either pointer may be null. */
int getNPU_eventCount(npu_profiler_h profiler, uint32_t* num_events, uint64_t* num_lost);
/* Events are in the order in which they began. */
int getNPU_event(npu_profiler_h profiler, uint32_t index, npu_event* event);
/* Sums the events with `tag`, or all if it is null. One inside another counts in both. */
int getNPU_eventTotals(npu_profiler_h profiler, const char* tag, npu_event_totals* totals);
int writeNPU_eventLog(npu_profiler_h profiler, FILE* stream);
/* Forgets all events, open and lost ones too. */
int clearNPU_events(npu_profiler_h profiler);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* NPU_ENGINE_NPU_EVENTS_H */
