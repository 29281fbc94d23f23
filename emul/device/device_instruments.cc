#include "emul/device/device_instruments.h"

#include "base/log.h"
#include "ioctl/dispatched_call.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

using profile::MonotonicNs;
using profile::RequestOutcome;

std::optional<profile::Profile> Decode(const RunProfile* profile, int32_t req_id) {
  if (profile == nullptr) return std::nullopt;
  Result<profile::Profile> decoded = profile::DecodeRec(profile->rec);
  if (decoded) return *std::move(decoded);
  log::Error("the trace lacks the records of request {}: {}", req_id, decoded.error().reason);
  return std::nullopt;
}

}  // namespace

void DeviceInstruments::NoteQueued(Request& request, size_t depth) {
  counters_.SetQueueDepth(depth);
  usage_.num_reqs += 1;
  if (tracing()) request.turn.queued_ns = MonotonicNs();
}

void DeviceInstruments::NoteTurnStarted(Request& request) {
  SetRunning(&request);
  if (tracing()) request.turn.started_ns = MonotonicNs();
}

void DeviceInstruments::NoteTurnPaused(Request& request) {
  SetRunning(nullptr);
  TraceTurn(request, "paused", nullptr);
}

void DeviceInstruments::NoteTurnFinished(Request& request, const RunProfile& profile) {
  SetRunning(nullptr);
  usage_.macs += profile.summary.totals.macs;
  counters_.CountWork(profile.summary.total_cycles, profile.summary.totals);
  counters_.CountRequest(RequestOutcome::kFinished);
  TraceTurn(request, OutcomeName(RequestOutcome::kFinished), &profile);
}

void DeviceInstruments::NoteEnded(Request& request, Queue::Ending ending, const Status& answer,
                                  size_t depth) {
  counters_.SetQueueDepth(depth);
  if (running_ == &request) SetRunning(nullptr);
  if (ending == Queue::Ending::kFinished) return;
  RequestOutcome fate = answer ? RequestOutcome::kStopped : RequestOutcome::kFailed;
  if (ending == Queue::Ending::kTimedOut || ending == Queue::Ending::kTimedOutHeldBack) {
    fate = RequestOutcome::kTimedOut;
  }
  counters_.CountRequest(fate);
  TraceTurn(request, OutcomeName(fate), nullptr);
}

void DeviceInstruments::SetRunning(const Request* request) {
  const Clock::time_point now = common_.timers.Now();
  const std::chrono::nanoseconds passed = now - std::exchange(accounted_until_, now);
  usage_.elapsed_ns += passed.count();
  if (std::exchange(running_, request) != nullptr) usage_.busy_ns += passed.count();
}

void DeviceInstruments::TraceTurn(Request& request, std::string_view fate,
                                  const RunProfile* profile) {
  if (!tracing()) return;
  const uint64_t now = MonotonicNs();
  const int32_t req_id = request.run.terms.req_id;
  const Request::Turn turn = std::exchange(request.turn, {.queued_ns = now});
  common_.trace->AddRequest({device_, req_id, request.who.pid, fate, turn.queued_ns,
                             turn.started_ns, now,
                             profile != nullptr ? profile->summary.total_cycles : 0,
                             Decode(common_.trace->has_records() ? profile : nullptr, req_id)});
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
  SetRunning(running_);
  usage = usage_;
  usage.cycles = counters_.cycles();
  usage.peak_macs_per_cycle = common_.machines[device_].PeakMacsPerCycle();
  return {};
}

}  // namespace trinity::emul
