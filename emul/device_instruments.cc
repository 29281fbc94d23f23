#include "emul/device_instruments.h"

#include "base/file.h"
#include "base/log.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

using profile::MonotonicNs;
using profile::RequestOutcome;

// Only a launcher traces, so the process that holds a capability still parses no file.
std::optional<profile::Profile> ReadBack(const Work& work) {
  if (!work.profile_file) return std::nullopt;
  const std::string path = work.profile_file->path();
  auto profile =
      profile::ReadRecFile(path.empty() ? DescriptorPath(work.profile_file->fd()) : path);
  if (profile) return *std::move(profile);
  log::Error("the trace lacks the records of request {}: {}", work.req_id, profile.error().reason);
  return std::nullopt;
}

}  // namespace

void DeviceInstruments::NoteQueued(Request& request, size_t depth) {
  counters_.SetQueueDepth(depth);
  if (tracing()) request.turn.queued_ns = MonotonicNs();
}

void DeviceInstruments::NoteTurnStarted(Request& request) const {
  if (tracing()) request.turn.started_ns = MonotonicNs();
}

void DeviceInstruments::NoteTurnEnded(Request& request, const Progress& progress) {
  if (progress.paused_before) return TraceTurn(request, "paused", /*finished=*/false);
  counters_.CountWork(progress.profile.total_cycles, progress.totals);
  counters_.CountRequest(RequestOutcome::kFinished);
  TraceTurn(request, OutcomeName(RequestOutcome::kFinished), /*finished=*/true);
  request.finished = !request.repeats();
}

void DeviceInstruments::NoteEnded(Request& request, const Status& outcome, size_t depth) {
  counters_.SetQueueDepth(depth);
  if (request.finished) return;
  RequestOutcome fate = outcome ? RequestOutcome::kStopped : RequestOutcome::kFailed;
  if (request.timed_out) fate = RequestOutcome::kTimedOut;
  counters_.CountRequest(fate);
  TraceTurn(request, OutcomeName(fate), /*finished=*/false);
}

void DeviceInstruments::TraceTurn(Request& request, std::string_view outcome, bool finished) {
  if (!tracing()) return;
  const uint64_t now = MonotonicNs();
  const Request::Turn turn = std::exchange(request.turn, {.queued_ns = now});
  common_.trace->AddRequest({device_, request.work.req_id, request.who.pid, outcome, turn.queued_ns,
                             turn.started_ns, now,
                             finished ? ReadBack(request.work) : std::nullopt});
}

void DeviceInstruments::TraceIoctl(const Identity& caller, const AnsweredIoctl& ioctl) {
  common_.trace->AddIoctl(device_, caller, ioctl);
}

profile::CounterSet& DeviceInstruments::CurrentCounters() {
  // Asking takes note of the buffers that have just been closed.
  counters_.SetMemoryUsed(common_.buffers.UsageOf(device_).bytes);
  return counters_.set();
}

Status DeviceInstruments::DescribeCounter(const Client& /*client*/,
                                          trinity_emul_counter_info& info) {
  return CurrentCounters().Describe(info);
}

Status DeviceInstruments::SelectCounters(const Client& client,
                                         trinity_emul_counter_selection& selection) {
  TRY(require_authority_(client));
  return CurrentCounters().Select(selection);
}

Status DeviceInstruments::GetCounterStatus(const Client& /*client*/,
                                           trinity_emul_counter_status& status) {
  return CurrentCounters().GetStatus(status);
}

Status DeviceInstruments::ListActiveCounters(const Client& /*client*/,
                                             trinity_emul_active_counters& active) {
  return CurrentCounters().ListActive(active);
}

Status DeviceInstruments::ReadSamples(const Client& /*client*/,
                                      trinity_emul_counter_samples& samples) {
  counters_.set().Read(samples);
  return {};
}

Status DeviceInstruments::UseCycleCounter(const Client& client, trinity_emul_cycle_counter& call) {
  return cycle_counters_.at(client.file).Serve(counters_.cycles(), call);
}

Status DeviceInstruments::TraceEvent(const Client& client, trinity_emul_trace_event& event) {
  return tracing() ? common_.trace->AddEvent(client, event) : Status();
}

}  // namespace trinity::emul
