#include "emul/device/request.h"

#include <algorithm>

namespace trinity::emul {
namespace {

constexpr Milliseconds kDefaultTimeout{4000};
constexpr Milliseconds kForever = std::chrono::years(100);

Clock::duration PatienceOf(int64_t timeout_ms, double scale) {
  const Milliseconds scaled =
      (timeout_ms == 0 ? kDefaultTimeout : Milliseconds(timeout_ms)) * scale;
  return std::chrono::duration_cast<Clock::duration>(timeout_ms < 0 ? kForever
                                                                    : std::min(scaled, kForever));
}

Priority PriorityOf(uint32_t number) {
  if (number >= TRINITY_REQ_PRIORITY_HIGH) return Priority::kHigh;
  return number == TRINITY_REQ_PRIORITY_MID ? Priority::kMid : Priority::kLow;
}

}  // namespace

Request ParseRequest(const Identity& who, const trinity_ioctl_input& input, double timeout_scale) {
  return {.who = who,
          .label = {input.req_id, input.model_id, input.priority},
          .claim = {.uid = who.uid,
                    .priority = PriorityOf(input.priority),
                    .patience = PatienceOf(input.timeout_ms, timeout_scale),
                    .has_deadline = input.timeout_ms > 0,
                    .repeats = input.output_mode == TRINITY_OUTPUT_HW},
          .run = {{.uid = who.uid, .req_id = input.req_id}},
          .has_bad_mode =
              input.output_mode < TRINITY_OUTPUT_CPU_INTR || input.output_mode > TRINITY_OUTPUT_HW};
}

}  // namespace trinity::emul
