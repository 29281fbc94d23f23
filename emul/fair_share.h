#pragma once

#include <list>
#include <map>

#include "emul/request.h"

namespace trinity::emul {

// Keeps one user's priorities and long runs from starving another: a user who has waited for a
// slice has the device for the next one.
class FairShare {
 public:
  static constexpr std::chrono::milliseconds kSlice{250};

  // Whose slice it is, if anyone's. `last_served` has the device, or has just had it.
  std::optional<uid_t> Favoured(const std::list<Request>& requests, uid_t last_served);

 private:
  std::map<uid_t, Clock::time_point> waiting_since_;
  uid_t favoured_ = 0;
  Clock::time_point favoured_until_;
};

}  // namespace trinity::emul
