// How a request has ended, as the counters, the trace and the timing report all name it.
#pragma once

#include <array>
#include <string_view>

namespace trinity::profile {

enum class RequestOutcome { kFinished, kFailed, kTimedOut, kStopped };

inline constexpr std::array kOutcomeNames{"finished", "failed", "timed_out", "stopped"};

constexpr std::string_view OutcomeName(RequestOutcome outcome) {
  return kOutcomeNames[static_cast<size_t>(outcome)];
}

}  // namespace trinity::profile
