// Feeds a device's counters and the trace from what its scheduler does, and serves their commands.
#pragma once

#include <map>

#include "emul/device/common.h"
#include "emul/device/request.h"

namespace trinity::emul {

// How a request counts that has ended in this way.
profile::RequestOutcome OutcomeOf(Queue::Ending ending, const Status& answer);

class DeviceInstruments final : public Instruments, public Interceptor {
 public:
  using Authority = std::function<Status(const Caller&)>;

  DeviceInstruments(Common& common, uint32_t device, Authority require_authority)
      : common_(common),
        device_(device),
        counters_(common.counters[device]),
        require_authority_(std::move(require_authority)) {}

  void NoteOpen(FileId file) { cycle_counters_.emplace(file, counters_.cycles()); }
  void NoteRelease(FileId file) { cycle_counters_.erase(file); }

  // A request runs in turns: one, unless it is preempted or repeats. Each `time` is by
  // device.clock, and `depth` is the new length of the queue.
  void NoteQueued(size_t depth);
  // On the chip's clock, `done` is how much of the run earlier turns have done.
  void NoteTurnStarted(Request& request, Clock::time_point time, Clock::duration done = {});
  void NoteTurnPaused(Request& request, Clock::time_point time);
  void NoteTurnFinished(Request& request, const RunProfile& profile, Clock::time_point time);
  void NoteEnded(Request& request, Queue::Ending ending, size_t depth, Clock::time_point time);

  void CountFinished(const RunProfile& profile);
  void CountLateCall() { counters_.CountLateCall(); }

  void OnArrival(DispatchedCall& call) override;
  void OnAnswer(DispatchedCall& call, const Status& answer) override;

  Status DescribeCounter(const Caller&, trinity_emul_counter_info&) override;
  Status SelectCounters(const Caller&, trinity_emul_counter_selection&) override;
  Status GetCounterStatus(const Caller&, trinity_emul_counter_status&) override;
  Status ListActiveCounters(const Caller&, trinity_emul_active_counters&) override;
  Status ReadSamples(const Caller&, trinity_emul_counter_samples&) override;
  Status UseCycleCounter(const Caller&, trinity_emul_cycle_counter&) override;
  Status TraceEvent(const Caller&, trinity_emul_trace_event&) override;
  Status GetUsage(const Caller&, trinity_emul_usage&) override;

 private:
  bool tracing() const { return common_.trace.has_value(); }
  profile::CounterSet& CurrentCounters();
  void SetRunning(const Request* request, Clock::time_point time);
  void TraceTurn(Request& request, std::string_view fate, const RunProfile* profile,
                 Clock::time_point time);

  Common& common_;
  const uint32_t device_;
  profile::DeviceCounters& counters_;
  const Authority require_authority_;
  std::map<FileId, profile::CycleCounter> cycle_counters_;

  const Request* running_ = nullptr;
  const Clock::time_point started_ = common_.timers.Now();
  Clock::time_point running_since_;
  Clock::duration busy_{};  // in the turns that have ended
  trinity_emul_usage usage_{};
};

}  // namespace trinity::emul
