#include "emul/fair_share.h"

#include <algorithm>

namespace trinity::emul {

std::optional<uid_t> FairShare::Favoured(const std::list<Request>& requests, uid_t last_served) {
  const Clock::time_point now = Clock::now();
  waiting_since_.erase(last_served);
  std::map<uid_t, Clock::time_point> still_waiting;
  for (const Request& request : requests) {
    if (!request.runnable()) continue;
    const auto known = waiting_since_.find(request.who.uid);
    still_waiting[request.who.uid] = known != waiting_since_.end() ? known->second : now;
  }
  waiting_since_ = std::move(still_waiting);
  if (now < favoured_until_ && waiting_since_.contains(favoured_)) return favoured_;

  const auto longest =
      std::ranges::min_element(waiting_since_, {}, [](const auto& user) { return user.second; });
  if (longest == waiting_since_.end() || now - longest->second < kSlice) return std::nullopt;
  favoured_ = longest->first;
  favoured_until_ = now + kSlice;
  return favoured_;
}

}  // namespace trinity::emul
