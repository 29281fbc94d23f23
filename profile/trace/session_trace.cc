#include "profile/trace/session_trace.h"

#include <algorithm>

#include "base/text.h"

namespace trinity::profile {
namespace {

// The lanes of the six blocks follow this one.
constexpr int64_t kRequestLane = 0;

}  // namespace

Track SessionTrace::ThreadTrack(const Identity& caller) {
  const Track track{caller.pid, caller.tid};
  file_.NameGroup(track.group, caller.name);
  file_.NameTrack(track, caller.name);
  return track;
}

Interval SessionTrace::Between(uint64_t start_ns, uint64_t end_ns) const {
  const auto since_origin = [&](uint64_t ns) {
    return static_cast<int64_t>(std::max(ns, origin_ns_) - origin_ns_);
  };
  return {since_origin(start_ns), since_origin(end_ns)};
}

void SessionTrace::AddIoctl(uint32_t device, const Identity& caller, const AnsweredIoctl& ioctl) {
  // This command only delivers an event, which gets a slice of its own.
  if (ioctl.name == "EMUL_TRACE_EVENT") return;
  file_.AddSlice(ThreadTrack(caller), ioctl.name, Between(ToNs(ioctl.start), ToNs(ioctl.end)),
                 {{"device", device}, {"arguments", ioctl.arguments}, {"result", ioctl.result}});
}

void SessionTrace::AddRequest(TracedRequest request) {
  const Track track = file_.DeviceTrack(request.device, kRequestLane, "requests");
  file_.AddLooseSlice(
      track, "queued", Between(ToNs(request.queued), ToNs(request.started.value_or(request.ended))),
      {{"req_id", request.req_id}, {"pid", request.pid}, {"outcome", request.outcome}});
  if (!request.started) return;
  const Interval run = Between(ToNs(*request.started), ToNs(request.ended));
  file_.AddSlice(track, fmt::format("request {}", request.req_id), run,
                 {{"pid", request.pid},
                  {"outcome", request.outcome},
                  {"cycles", request.cycles.end - request.cycles.first}});
  if (!request.profile) return;
  // mRPsim's files name neither the device nor the request.
  request.profile->device = request.device;
  request.profile->req_id = request.req_id;
  file_.AddRecords(*request.profile, request.cycles, run);
}

Status SessionTrace::AddEvent(const Identity& caller, const trinity_emul_trace_event& event) {
  if (event.start_ns > event.end_ns || event.end_ns > MonotonicNs()) {
    return Fail(EINVAL, "an event must start before it ends, and have ended, on CLOCK_MONOTONIC");
  }
  const auto add = event.nested != 0 ? &TraceFile::AddSlice : &TraceFile::AddLooseSlice;
  const Details on_device{{"device", +event.device},
                          {"cycles", static_cast<int64_t>(event.cycles)}};
  (file_.*add)(ThreadTrack(caller), FieldText(event.tag), Between(event.start_ns, event.end_ns),
               event.device < 0 ? Details() : on_device);
  return {};
}

}  // namespace trinity::profile
