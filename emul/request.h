#pragma once

#include "emul/backend/work.h"
#include "emul/stats.h"

namespace trinity::emul {

// One RUN_INPUT, from the moment its arguments have been checked until it ends.
struct Request {
  Identity who;
  trinity_ioctl_input input;
  Work work;
  const char* why_it_never_runs = nullptr;

  // Both are set for as long as the ioctl has not been answered.
  Caller* caller = nullptr;
  Device::Completion complete;

  Clock::time_point due;            // its place in the order, among those of its priority
  RequestRecord* record = nullptr;  // null while a suspended device holds it back
  Cleanup timeout;

  // For DeviceInstruments.
  struct Turn {
    uint64_t queued_ns = 0;
    std::optional<uint64_t> started_ns;
  } turn;
  bool finished = false;
  bool timed_out = false;

  bool runnable() const { return why_it_never_runs == nullptr; }
  bool repeats() const { return input.output_mode == TRINITY_OUTPUT_HW; }
  bool held_back() const { return record == nullptr; }
  bool has_slot() const {
    return record != nullptr && record->status == TRINITY_REQ_STATUS_RUNNING;
  }
  bool urgent() const { return input.priority >= TRINITY_REQ_PRIORITY_HIGH; }
};

}  // namespace trinity::emul
