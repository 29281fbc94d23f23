// An application's own tagged events, each timed by a device's cycle counter or by the host's
// clock.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::profile {

struct CycleReading {
  uint64_t cycles = 0;
  uint64_t num_resets = 0;
};

struct DeviceClock {
  uint32_t device = 0;
  std::function<Result<CycleReading>()> read;
};

struct Event {
  std::string tag;
  std::optional<uint32_t> device;  // none for an event on the host
  pid_t thread = 0;                // that began it
  uint32_t depth = 0;              // that thread's events that were open then
  bool ended = false;
  bool nested = false;  // its own thread ended it, after all that it had begun since
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint64_t cycles = 0;
};

// Ended events count towards one sum or the other, never both.
struct EventTotals {
  uint64_t cycles = 0;
  uint64_t host_ns = 0;
  uint32_t num_events = 0;
};

// Safe on any thread. It holds no lock while it reads a device's clock.
class EventLog {
 public:
  static constexpr uint32_t kMaxCapacity = 1 << 20;
  // The id of an event that found no room in the log. Ending it does nothing.
  static constexpr uint64_t kLost = 0;

  struct Usage {
    uint32_t num_events;
    uint64_t num_lost;
  };

  explicit EventLog(uint32_t capacity) : capacity_(capacity) {}

  // Returns an id that is never reused. When the log is full it counts the event as lost, and fails
  // with ENOSPC.
  Result<uint64_t> Begin(std::string_view tag, std::optional<DeviceClock> clock);
  // Fails with ENOENT unless the event is open.
  Result<Event> End(uint64_t id);

  // In the order in which they began.
  Result<Event> At(uint32_t index) const;
  EventTotals Totals(std::optional<std::string_view> tag) const;
  Usage GetUsage() const;
  // A line for each event, and then the totals.
  std::string Text() const;
  // Forgets all events, open ones too.
  void Clear();

 private:
  struct Open {
    std::optional<DeviceClock> clock;
    CycleReading start;
  };

  Result<Open> FindOpen(uint64_t id) const;

  const uint32_t capacity_;
  mutable std::mutex mutex_;
  uint64_t first_id_ = kLost + 1;
  uint64_t num_lost_ = 0;
  std::vector<Event> events_;
  std::map<uint64_t, Open> open_;
  std::map<pid_t, std::set<uint64_t>> open_by_thread_;
};

}  // namespace trinity::profile
