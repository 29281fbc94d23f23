// One device's records of applications and their requests, which the STAT commands read.
#pragma once

#include <misc/trinity_emul.h>

#include <list>
#include <optional>

#include "base/timers.h"
#include "ioctl/call.h"

namespace trinity::emul {

struct RequestRecord {
  int32_t req_id = 0;
  uint64_t model_id = 0;
  uint32_t priority = 0;
  trinity_req_status status = TRINITY_REQ_STATUS_PENDING;
  Clock::time_point queued;
  std::optional<Clock::time_point> dispatched;
  std::optional<Clock::time_point> ended;
  Cleanup profile;  // its entry in the profile map

  bool active() const { return !ended; }
};

class Stats {
 public:
  // The driver's defaults. Active requests and living applications are kept beyond them,
  // if the driver makes room.
  static constexpr size_t kMaxApps = 32;
  static constexpr size_t kMaxRequests = 128;
  static constexpr size_t kMaxRequestsPerApp = 32;

  Stats(const Timers& clock, bool makes_room) : clock_(clock), makes_room_(makes_room) {}

  void NoteOpen(const Identity& who);
  void NoteClose(const Identity& who);
  void NoteAllocation(const Identity& who, uint64_t bytes);
  void NoteDeallocation(const Identity& who, uint64_t bytes);

  // The record stays where it is for as long as it is active. Null if there is no room.
  RequestRecord* AddRequest(const Identity& who, RequestRecord record);

  trinity_ioctl_stat_app Describe(const Identity& who) const;
  void ListApps(trinity_ioctl_stat_apps& list) const;
  void ListRequests(const Identity& reader, trinity_ioctl_stat_reqs& list) const;
  void ListNewest(const Identity& reader, trinity_emul_activity& activity);

 private:
  struct App {
    Identity who;
    trinity_app_status status = TRINITY_APP_STATUS_STARTED;
    uint64_t allocated = 0;
    uint64_t freed = 0;
    std::list<RequestRecord> requests;
    uint32_t num_sent = 0;  // counts the requests whose records were dropped too

    bool Is(const Identity& other) const { return who.pid == other.pid && who.uid == other.uid; }
    uint32_t CountActive() const;
    bool DropOldestEnded();
    trinity_ioctl_stat_app Describe() const;
  };

  App* Enrol(const Identity& who);  // null if there is no room
  bool MakeRoomForRequest(const Identity& who);
  void SetStatus(const Identity& who, trinity_app_status status);
  void MarkDeadApps();
  void PurgeTerminatedApps(const App* spared);
  size_t CountRequests() const;

  const Timers& clock_;
  const bool makes_room_;
  std::list<App> apps_;  // oldest first
};

}  // namespace trinity::emul
