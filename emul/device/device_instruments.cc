#include "emul/device/device_instruments.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "ioctl/dispatched_call.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

using profile::RequestOutcome;

std::optional<profile::Profile> Decode(const RunProfile& profile, int32_t req_id) {
  Result<profile::Profile> decoded = profile::DecodeRec(profile.rec);
  if (decoded) return *std::move(decoded);
  log::Error("the trace lacks the records of request {}: {}", req_id, decoded.error().reason);
  return std::nullopt;
}

int64_t CyclesIn(Clock::duration time, const profile::Machine& machine) {
  return std::llround(std::chrono::duration<double, std::micro>(time).count() * machine.clock_mhz);
}

}  // namespace

RequestOutcome OutcomeOf(Queue::Ending ending, const Status& answer) {
  switch (ending) {
    case Queue::Ending::kFinished:
      return RequestOutcome::kFinished;
    case Queue::Ending::kTimedOut:
    case Queue::Ending::kTimedOutHeldBack:
      return RequestOutcome::kTimedOut;
    case Queue::Ending::kRemoved:
      return answer ? RequestOutcome::kStopped : RequestOutcome::kFailed;
    default:
      return RequestOutcome::kFailed;
  }
}

void DeviceInstruments::NoteQueued(size_t depth) {
  counters_.SetQueueDepth(depth);
  usage_.num_reqs += 1;
}

void DeviceInstruments::NoteTurnStarted(Request& request, Clock::time_point time,
                                        Clock::duration done) {
  SetRunning(&request, time);
  request.turn.started = time;
  request.turn.done_before = done;
}

void DeviceInstruments::NoteTurnPaused(Request& request, Clock::time_point time) {
  SetRunning(nullptr, time);
  TraceTurn(request, "paused", request.estimate.get(), time);
}

void DeviceInstruments::NoteTurnFinished(Request& request, const RunProfile& profile,
                                         Clock::time_point time) {
  SetRunning(nullptr, time);
  TraceTurn(request, OutcomeName(RequestOutcome::kFinished), &profile, time);
}

void DeviceInstruments::CountFinished(const RunProfile& profile) {
  usage_.macs += profile.summary.totals.macs;
  counters_.CountWork(profile.summary.total_cycles, profile.summary.totals);
  counters_.CountRequest(RequestOutcome::kFinished);
}

void DeviceInstruments::NoteEnded(Request& request, Queue::Ending ending, size_t depth,
                                  Clock::time_point time) {
  counters_.SetQueueDepth(depth);
  if (running_ == &request) SetRunning(nullptr, time);
  if (ending == Queue::Ending::kFinished) return;
  const RequestOutcome fate = OutcomeOf(ending, request.answer);
  counters_.CountRequest(fate);
  TraceTurn(request, OutcomeName(fate), request.estimate.get(), time);
}

void DeviceInstruments::SetRunning(const Request* request, Clock::time_point time) {
  if (std::exchange(running_, request) != nullptr) {
    busy_ += time - running_since_;
    counters_.SetChipBusy(busy_);
  }
  running_since_ = time;
}

void DeviceInstruments::TraceTurn(Request& request, std::string_view fate,
                                  const RunProfile* profile, Clock::time_point time) {
  if (!tracing()) return;
  const Request::Turn turn = std::exchange(request.turn, {.queued = time});
  profile::TracedRequest traced{.device = device_,
                                .req_id = request.run.terms.req_id,
                                .pid = request.who.pid,
                                .outcome = fate,
                                .queued = turn.queued,
                                .started = turn.started,
                                .ended = time};
  if (profile != nullptr && turn.started) {
    // The host's clock cannot tell which cycles a turn has done, so there the last turn has all.
    traced.cycles = {0, profile->summary.total_cycles};
    if (request.estimate) {
      const profile::Machine& machine = request.run.terms.machine;
      traced.cycles = {CyclesIn(turn.done_before, machine),
                       CyclesIn(turn.done_before + (time - *turn.started), machine)};
    }
    if (common_.trace->has_records()) traced.profile = Decode(*profile, traced.req_id);
  }
  common_.trace->AddRequest(std::move(traced));
}

void DeviceInstruments::OnArrival(DispatchedCall& call) {
  counters_.CountIoctl();
  if (tracing()) call.PrepareForTrace();
}

// Before the answer goes, so that the slice ends inside whatever event the caller has open.
void DeviceInstruments::OnAnswer(DispatchedCall& call, const Status& answer) {
  if (!tracing()) return;
  const std::string result =
      answer ? "ok" : ErrnoName(answer.error().code) + ": " + answer.error().reason;
  common_.trace->AddIoctl(
      device_, call.call().Identify().value_or(Identity{.name = "?"}),
      {call.ioctl().name, call.DescribeArgument(), result, call.arrival(), Clock::now()});
}

profile::CounterSet& DeviceInstruments::CurrentCounters() {
  // UsageOf also notices buffers that have just been closed.
  counters_.SetMemoryUsed(common_.buffers.UsageOf(device_).bytes);
  return counters_.set();
}

Status DeviceInstruments::DescribeCounter(const Caller& /*caller*/,
                                          trinity_emul_counter_info& info) {
  return CurrentCounters().Describe(info);
}

Status DeviceInstruments::SelectCounters(const Caller& caller,
                                         trinity_emul_counter_selection& selection) {
  TRY(require_authority_(caller));
  return CurrentCounters().Select(selection);
}

Status DeviceInstruments::GetCounterStatus(const Caller& /*caller*/,
                                           trinity_emul_counter_status& status) {
  return CurrentCounters().GetStatus(status);
}

Status DeviceInstruments::ListActiveCounters(const Caller& /*caller*/,
                                             trinity_emul_active_counters& active) {
  return CurrentCounters().ListActive(active);
}

Status DeviceInstruments::ReadSamples(const Caller& /*caller*/,
                                      trinity_emul_counter_samples& samples) {
  counters_.set().Read(samples);
  return {};
}

Status DeviceInstruments::UseCycleCounter(const Caller& caller, trinity_emul_cycle_counter& call) {
  return cycle_counters_.at(caller.file).Serve(counters_.cycles(), call);
}

Status DeviceInstruments::TraceEvent(const Caller& caller, trinity_emul_trace_event& event) {
  return tracing() ? common_.trace->AddEvent(caller, event) : Status();
}

Status DeviceInstruments::GetUsage(const Caller& /*caller*/, trinity_emul_usage& usage) {
  const Clock::time_point now = common_.timers.Now();
  const std::chrono::nanoseconds busy =
      running_ != nullptr ? busy_ + (now - running_since_) : busy_;
  usage_.elapsed_ns = std::chrono::nanoseconds(now - started_).count();
  // The chip may turn out to have ended a turn just before the last reading. The sum never falls.
  usage_.busy_ns = std::max<uint64_t>(usage_.busy_ns, busy.count());
  usage = usage_;
  usage.cycles = counters_.cycles();
  usage.peak_macs_per_cycle = common_.machines[device_].PeakMacsPerCycle();
  return {};
}

}  // namespace trinity::emul
