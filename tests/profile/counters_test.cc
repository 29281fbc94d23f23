#include "base/text.h"
#include "profile/counters/device_counters.h"
#include "tests/support/catch.h"

namespace trinity::test {
namespace {

using profile::CounterSet;
using Values = std::vector<uint64_t>;

constexpr uint64_t kMs = 1'000'000;

// Device 2, with two back ends that both have a counter 7, and a clock that the test moves.
struct Bench {
  Bench() {
    Must(set.directory().Register("first", {.local_id = 7, .name = "apples"}));
    Must(set.directory().Register("second", {.local_id = 7, .name = "pears"}));
  }

  Values Read() {
    set.Read(call);
    Values values;
    for (uint32_t i = 0; i < call.num_samples * call.selection.num_counters; ++i) {
      values.push_back(+call.values[i]);
    }
    return values;
  }

  std::string StatusOf(trinity_emul_counter_status status) const {
    Must(set.GetStatus(status));
    return fmt::format("{} {} = {}, enabled {}, period {}", status.backend, +status.local_id,
                       +status.global_id, +status.enabled, +status.period_us);
  }

  uint64_t now = 5 * kMs;
  CounterSet set{2, [this] { return now; }};
  trinity_emul_counter_samples call{};
};

TEST_CASE_METHOD(Bench, "local and global ids map both ways, and the period is 0 when off") {
  Must(set.Select({1000, 1, {2002}}));
  CHECK(StatusOf({.backend = "second", .local_id = 7}) ==
        "second 7 = 2002, enabled 1, period 1000");
  CHECK(StatusOf({.global_id = 2001}) == "first 7 = 2001, enabled 0, period 0");
  Must(set.Select({}));
  CHECK(StatusOf({.global_id = 2002}) == "second 7 = 2002, enabled 0, period 0");
}

TEST_CASE_METHOD(Bench, "a name or a local id is registered once") {
  CHECK(MustFail(set.directory().Register("first", {7, "", "plums"})).code == EEXIST);
  CHECK(MustFail(set.directory().Register("first", {8, "", "pears"})).code == EEXIST);
}

TEST_CASE_METHOD(Bench, "a back end's active counters are its selected ones") {
  Must(set.Select({1000, 3, {2002, 2001, 2002}}));
  trinity_emul_active_counters active{.backend = "first"};
  Must(set.ListActive(active));
  CHECK(+active.num_counters == 1);
  CHECK(+active.counters[0].global_id == 2001);
  SetField(active.backend, "third");
  CHECK(MustFail(set.ListActive(active)).code == ENOENT);
}

TEST_CASE_METHOD(Bench, "a bad selection is refused, and leaves the last one in force") {
  Must(set.Select({1000, 1, {2001}}));
  CHECK(MustFail(set.Select({1000, 1, {1}})).code == ENOENT);
  CHECK(MustFail(set.Select({99, 1, {2001}})).code == EINVAL);
  CHECK(MustFail(set.Select({1000, 65})).code == EINVAL);
  CHECK(StatusOf({.global_id = 2001}) == "first 7 = 2001, enabled 1, period 1000");
}

TEST_CASE_METHOD(Bench, "each sample holds the values of its own moment, however late it is read") {
  Must(set.Select({1000, 2, {2002, 2001}}));
  now += kMs + kMs / 2;
  set.Change()[0] = 10;
  now += kMs;
  set.Change()[1] = 20;
  now += kMs;
  CHECK(Read() == Values{0, 0, /**/ 0, 0, /**/ 0, 10, /**/ 20, 10});
  CHECK(Read().empty());
}

TEST_CASE_METHOD(Bench, "a reader that falls behind is told how much the ring dropped") {
  Must(set.Select({1000, 1, {2001}}));
  now += 9999 * kMs;
  size_t kept = Read().size();
  CHECK(+call.dropped == 10'000 - 4096);
  while (!Read().empty()) kept += call.num_samples;
  CHECK(kept == 4096);
  CHECK(+call.dropped == 0);
}

TEST_CASE_METHOD(Bench, "a reader follows a new selection from its first sample") {
  Must(set.Select({1000, 1, {2001}}));
  now += 9 * kMs;
  CHECK(Read().size() == 10);
  set.Change()[1] = 3;
  Must(set.Select({500, 1, {2002}}));
  now += kMs;
  CHECK(Read() == Values{3, 3, 3});
}

TEST_CASE("a cycle counter counts only while it is enabled, and from its last reset") {
  profile::CycleCounter counter(1000);
  const auto at = [&](uint64_t device_cycles, uint32_t action) {
    trinity_emul_cycle_counter call{.action = action};
    Must(counter.Serve(device_cycles, call));
    return +call.cycles;
  };
  CHECK(at(1010, TRINITY_EMUL_CYCLES_DISABLE) == 10);
  CHECK(at(1500, TRINITY_EMUL_CYCLES_ENABLE) == 10);
  CHECK(at(1505, TRINITY_EMUL_CYCLES_READ) == 15);
  CHECK(at(1600, TRINITY_EMUL_CYCLES_RESET) == 0);
  CHECK(at(1601, TRINITY_EMUL_CYCLES_READ) == 1);
}

}  // namespace
}  // namespace trinity::test
