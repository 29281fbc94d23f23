// The timeline of `triv2 run --trace`: every ioctl, request and event.
#pragma once

#include "ioctl/call.h"
#include "profile/clock.h"
#include "profile/trace/trace_file.h"

namespace trinity::profile {

struct AnsweredIoctl {
  std::string_view name;
  std::string_view arguments;
  std::string_view result;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

// One turn of a request.
struct TracedRequest {
  uint32_t device;
  int32_t req_id;
  pid_t pid;
  std::string_view outcome;
  std::chrono::steady_clock::time_point queued;
  std::optional<std::chrono::steady_clock::time_point> started;  // none if it never ran
  std::chrono::steady_clock::time_point ended;
  CycleRange cycles;               // of its run, that this turn has done
  std::optional<Profile> profile;  // for its records
};

class SessionTrace {
 public:
  SessionTrace(TraceFile file, bool has_records)
      : file_(std::move(file)), has_records_(has_records) {}

  // Whether requests should come with their profiles, which take most of a trace's room.
  bool has_records() const { return has_records_; }

  void AddIoctl(uint32_t device, const Identity& caller, const AnsweredIoctl& ioctl);
  void AddRequest(TracedRequest request);
  // Fails with EINVAL if the event ends before it starts.
  Status AddEvent(const Identity& caller, const trinity_emul_trace_event& event);

  Status Close() { return file_.Close(); }

 private:
  Track ThreadTrack(const Identity& caller);
  Interval Between(uint64_t start_ns, uint64_t end_ns) const;

  TraceFile file_;
  bool has_records_;
  uint64_t origin_ns_ = MonotonicNs();
};

}  // namespace trinity::profile
