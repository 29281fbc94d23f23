#pragma once

#include "emul/device/queue.h"
#include "emul/device/stats.h"
#include "emul/run.h"

namespace trinity::emul {

using Milliseconds = std::chrono::duration<double, std::milli>;

// One RUN_INPUT, from the moment its arguments have been checked until it ends.
struct Request {
  Identity who;
  RequestRecord label;  // how the statistics will show it
  Claim claim;
  Run<Region> run;
  std::string why_it_never_runs;  // empty unless it is to wait for its timeout
  bool has_exact_ending = false;  // EMUL_EXACT_ENDINGS is on for its file
  bool has_bad_mode = false;      // it must fail, but only after it has been recorded

  // Both are set for as long as the ioctl has not been answered.
  Call* call = nullptr;
  Device::Completion complete;

  RequestRecord* record = nullptr;  // null while a suspended device holds it back
  bool found_no_record = false;     // a posted driver had no room for its record, so it must fail
  outcome::Finished finished;       // empty until a run has finished
  Status answer;                    // for its caller, if it has failed or has been removed

  int64_t estimated_cycles = 0;  // 0 until a back end has said
  bool has_started = false;
  bool was_aborted = false;                    // so its worker may still be writing to its buffers
  std::shared_ptr<const RunProfile> estimate;  // on the chip's clock, once the chip has started it

  // For DeviceInstruments.
  struct Turn {
    Clock::time_point queued;
    std::optional<Clock::time_point> started;
    Clock::duration done_before{};  // of the run, by the chip's clock
  } turn;

  Cleanup watch;  // the Checker's

  bool is_blocking() const { return !claim.repeats; }
  bool held_back() const { return record == nullptr; }
  bool has_slot() const {
    return record != nullptr && record->status == TRINITY_REQ_STATUS_RUNNING;
  }
};

// The one place that interprets a request's priority, timeout and mode.
Request ParseRequest(const Identity& who, const trinity_ioctl_input& input, double timeout_scale);

}  // namespace trinity::emul
