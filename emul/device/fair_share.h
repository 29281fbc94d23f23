#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

#include "base/timers.h"

namespace trinity::emul {

// Keeps one user's priorities and long runs from starving another: a user who has waited for a
// slice has the device for the next one.
class FairShare {
 public:
  static constexpr std::chrono::milliseconds kSlice{250};

  // Whose slice it is, if anyone's, of the users who want the device. `last_served` has the device,
  // or has just had it.
  std::optional<uid_t> Favoured(const std::set<uid_t>& wanting, uid_t last_served,
                                Clock::time_point now);

  // When that answer could change by itself.
  std::optional<Clock::time_point> NextChange() const { return next_change_; }

 private:
  std::map<uid_t, Clock::time_point> waiting_since_;
  uid_t favoured_ = 0;
  Clock::time_point favoured_until_;
  std::optional<Clock::time_point> next_change_;
};

}  // namespace trinity::emul
