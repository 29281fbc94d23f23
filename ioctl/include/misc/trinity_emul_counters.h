/*
 * The emulator's commands 210 to 229: counters, the cycle counter and events.
 * docs/profiling.md describes each one.
 */
#ifndef MISC_TRINITY_EMUL_COUNTERS_H
#define MISC_TRINITY_EMUL_COUNTERS_H

#include <misc/trinity.h>

#define TRINITY_EMUL_COUNTERS_MAX 64
#define TRINITY_EMUL_PERIOD_MIN_US 100
#define TRINITY_EMUL_SAMPLE_VALUES_MAX 1920
#define TRINITY_EMUL_TAG_MAX 128

/* `triv2 run --trace` sets this variable, to tell its command that EMUL_TRACE_EVENT is wanted. */
#define TRINITY_EMUL_TRACING_VARIABLE "TRIV2_TRACING"

enum trinity_emul_cycles_action {
  TRINITY_EMUL_CYCLES_READ = 0,
  TRINITY_EMUL_CYCLES_ENABLE,
  TRINITY_EMUL_CYCLES_DISABLE,
  TRINITY_EMUL_CYCLES_RESET
};

/* In: backend and local_id, or an empty backend and global_id. Out: everything. */
struct trinity_emul_counter_status {
  char backend[16];
  __u32 local_id;
  __u32 global_id;
  __u32 enabled;
  __u32 period_us; /* 0 unless enabled */
  __u64 value;
} __attribute__((packed));

struct trinity_emul_counter_info {
  __u32 index; /* in */
  __u32 num_counters;
  __u32 gauge; /* 1 if it goes up and down, 0 for a total */
  struct trinity_emul_counter_status status;
  char category[16];
  char name[32];
  char unit[16];
  char description[128];
} __attribute__((packed));

struct trinity_emul_counter_selection {
  __u32 period_us;
  __u32 num_counters;
  __u32 global_ids[TRINITY_EMUL_COUNTERS_MAX];
} __attribute__((packed));

struct trinity_emul_active_counters {
  char backend[16]; /* in; empty for all */
  __u32 num_counters;
  struct trinity_emul_counter_status counters[TRINITY_EMUL_COUNTERS_MAX];
} __attribute__((packed));

/* Start with zeros, and then pass back what the last call left. */
struct trinity_emul_counter_samples {
  __u64 cursor;   /* in: the number of the first sample wanted; out: of the next */
  __u64 start_ns; /* in and out: the CLOCK_MONOTONIC time of sample 0, which names the selection */
  __u64 dropped;  /* wanted samples that the ring has overwritten */
  struct trinity_emul_counter_selection selection;
  __u32 num_samples;
  __u32 reserved;
  __u64 values[TRINITY_EMUL_SAMPLE_VALUES_MAX]; /* for each sample, one for each counter */
} __attribute__((packed));

struct trinity_emul_cycle_counter {
  __u32 action; /* in: enum trinity_emul_cycles_action */
  __u32 enabled;
  __u64 num_resets;
  __u64 cycles;
} __attribute__((packed));

struct trinity_emul_trace_event {
  char tag[TRINITY_EMUL_TAG_MAX];
  __u64 start_ns; /* CLOCK_MONOTONIC */
  __u64 end_ns;
  __u64 cycles;
  __s32 device; /* whose cycles those are, or -1 */
  __u32 nested; /* 1 if it nests with the calling thread's other events and calls */
} __attribute__((packed));

/* What a device has done since it started, for all users together. */
struct trinity_emul_usage {
  __u64 elapsed_ns;
  __u64 busy_ns; /* the part of that in which it was running a request */
  __u64 num_reqs;
  __u64 cycles; /* this and the next are of the requests that finished */
  __u64 macs;
  __u64 peak_macs_per_cycle;
} __attribute__((packed));

#define TRINITY_IOCTL_EMUL_COUNTER_INFO _IOWR(TRINITY_MAGIC, 210, struct trinity_emul_counter_info)
#define TRINITY_IOCTL_EMUL_COUNTER_SELECT \
  _IOW(TRINITY_MAGIC, 211, struct trinity_emul_counter_selection)
#define TRINITY_IOCTL_EMUL_COUNTER_STATUS \
  _IOWR(TRINITY_MAGIC, 212, struct trinity_emul_counter_status)
#define TRINITY_IOCTL_EMUL_COUNTER_ACTIVE \
  _IOWR(TRINITY_MAGIC, 213, struct trinity_emul_active_counters)
#define TRINITY_IOCTL_EMUL_COUNTER_READ \
  _IOWR(TRINITY_MAGIC, 214, struct trinity_emul_counter_samples)
#define TRINITY_IOCTL_EMUL_CYCLE_COUNTER \
  _IOWR(TRINITY_MAGIC, 215, struct trinity_emul_cycle_counter)
#define TRINITY_IOCTL_EMUL_TRACE_EVENT _IOW(TRINITY_MAGIC, 216, struct trinity_emul_trace_event)
#define TRINITY_IOCTL_EMUL_USAGE _IOR(TRINITY_MAGIC, 217, struct trinity_emul_usage)

#endif /* MISC_TRINITY_EMUL_COUNTERS_H */
