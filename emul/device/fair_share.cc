#include "emul/device/fair_share.h"

#include <algorithm>

namespace trinity::emul {

std::optional<uid_t> FairShare::Favoured(const std::set<uid_t>& wanting, uid_t last_served,
                                         Clock::time_point now) {
  waiting_since_.erase(last_served);
  std::erase_if(waiting_since_, [&](const auto& user) { return !wanting.contains(user.first); });
  for (const uid_t uid : wanting) waiting_since_.emplace(uid, now);
  next_change_ = favoured_until_;
  if (now < favoured_until_ && wanting.contains(favoured_)) return favoured_;

  next_change_.reset();
  if (wanting.size() < 2) return std::nullopt;
  const auto longest =
      std::ranges::min_element(waiting_since_, {}, [](const auto& user) { return user.second; });
  next_change_ = longest->second + kSlice;
  if (now < next_change_) return std::nullopt;
  favoured_ = longest->first;
  next_change_ = favoured_until_ = now + kSlice;
  return favoured_;
}

}  // namespace trinity::emul
