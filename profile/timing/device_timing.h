// What a device has done by the chip's clock: the figures behind `triv2 run --timing`.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/request_outcome.h"

namespace trinity::profile {

using Duration = std::chrono::nanoseconds;

// A call is late if it returns this much after its request has ended on the chip.
inline constexpr std::chrono::milliseconds kLateAfter{1};

struct Spread {
  Duration median{};
  Duration p99{};
  Duration max{};
};

struct ModelTiming {
  std::string given_name;  // the user's text
  std::string name;        // the same, with a number if another model has that name too
  uint64_t requests = 0;
  uint64_t finished = 0;
  uint64_t timeouts = 0;
  std::optional<double> rate_hz;  // of finished requests, if there are at least two
  // Of the requests that finished or timed out, if any did. A wait includes being preempted.
  std::optional<Spread> latency;
  std::optional<Spread> wait;
  // By index of model: how long this one's requests waited, in all, while that one ran.
  std::vector<Duration> waited_for;
  std::vector<Duration> busy_by_period;  // how long it had the chip in each DeviceTiming::period
};

// One turn of a request on the chip, with the wait before it. Times count from the first arrival.
struct TimedTurn {
  size_t model = 0;
  int32_t req_id = 0;
  Duration queued{};
  Duration started{};  // the same as `ended` if it got no turn
  Duration ended{};
  std::optional<RequestOutcome> outcome;  // none if it was preempted
};

struct DeviceTiming {
  Duration span{};  // from the first request's arrival to the last one's end
  Duration busy{};
  uint64_t late_calls = 0;
  Duration worst_lateness{};
  std::vector<ModelTiming> models;  // in the order of their first requests
  Duration period{};
  // All turns or, if there were too many, those around the request with the worst latency.
  std::vector<TimedTurn> turns;
  bool has_all_turns = true;

  // From 0 to 1.
  double Load() const { return span > Duration() ? std::chrono::duration<double>(busy) / span : 0; }

  uint64_t CountRequests() const {
    uint64_t count = 0;
    for (const ModelTiming& model : models) count += model.requests;
    return count;
  }
};

}  // namespace trinity::profile
