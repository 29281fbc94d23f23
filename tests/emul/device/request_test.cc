#include "emul/device/request.h"

#include "tests/support/catch.h"

namespace trinity::emul {
namespace {

using namespace std::chrono_literals;

Claim ClaimOf(const trinity_ioctl_input& input, double timeout_scale = 1) {
  return ParseRequest({}, input, timeout_scale).claim;
}

TEST_CASE("a timeout of 0 is four seconds, and a negative one has no end; both go first") {
  CHECK(ClaimOf({.timeout_ms = 0}).patience == 4s);
  CHECK(ClaimOf({.timeout_ms = -1}).patience > std::chrono::years(50));
  CHECK_FALSE(ClaimOf({.timeout_ms = 0}).has_deadline);
  CHECK_FALSE(ClaimOf({.timeout_ms = -1}).has_deadline);
  CHECK(ClaimOf({.timeout_ms = 1}).has_deadline);
}

TEST_CASE("the scale stretches a timeout, and cannot make it overflow") {
  CHECK(ClaimOf({.timeout_ms = 30}, 10).patience == 300ms);
  CHECK(ClaimOf({.timeout_ms = INT64_MAX}, 1e6).patience > std::chrono::years(50));
}

TEST_CASE("any priority above HIGH is HIGH") {
  CHECK(ClaimOf({.priority = TRINITY_REQ_PRIORITY_MID}).priority == Priority::kMid);
  CHECK(ClaimOf({.priority = UINT32_MAX}).priority == Priority::kHigh);
}

}  // namespace
}  // namespace trinity::emul
