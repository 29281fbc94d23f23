// The queue's properties, over random histories. Catch2's --rng-seed varies them.
#include "emul/device/queue.h"

#include <random>

#include "tests/support/catch.h"

namespace trinity::emul {
namespace {

using namespace std::chrono_literals;
using Ending = Queue::Ending;

// A clock and a runner that do as they are told, and note what the queue does.
class Bench : private Queue::Host {
 public:
  struct Known {
    Claim claim;
    Clock::time_point added;
    std::optional<Clock::time_point> admitted;
    bool has_slot = false;
  };

  explicit Bench(Queue::Rules rules = {}) : queue(*this, rules) {}

  Ticket Add(const Claim& claim) {
    const Ticket ticket{++added};
    live[ticket] = {claim, now};
    queue.Add(ticket, claim);
    return ticket;
  }

  void EndTurn(Queue::Turn turn) {
    running.reset();
    queue.EndTurn(turn);
  }

  // Advances the queue only at the deadlines that it names, as the device does.
  void Pass(Clock::duration time) {
    const Clock::time_point end = now + time;
    for (auto next = queue.NextDeadline(); next && next <= end; next = queue.NextDeadline()) {
      REQUIRE(next > now);
      now = *next;
      queue.Advance();
      if (pause_asked && obeys_pauses) {
        EndTurn(Queue::Turn::kPaused);
        queue.Advance();
      }
    }
    now = end;
  }

  Clock::time_point now = Clock::time_point() + 1h;
  Queue queue;
  uint64_t added = 0;
  std::map<Ticket, Known> live;
  std::map<Ticket, Ending> ended;
  std::optional<Ticket> running;
  bool pause_asked = false;
  bool obeys_pauses = false;
  std::function<void(const Known&)> on_start = [](const Known&) {};

 private:
  Clock::time_point Now() override { return now; }

  void StartTurn(Ticket ticket) override {
    const Known& known = live.at(ticket);
    REQUIRE((!running && !queue.suspended() && known.claim.runnable && known.has_slot));
    running = ticket;
    pause_asked = false;
    on_start(known);
  }

  void PauseTurn() override { pause_asked = running.has_value(); }

  void AbortTurn() override {
    REQUIRE(running);
    running.reset();
    pause_asked = false;
  }

  void OnAdmitted(Ticket ticket) override {
    REQUIRE(!std::exchange(live.at(ticket).admitted, now));
  }

  void OnSlotChanged(Ticket ticket, bool has_slot) override { live.at(ticket).has_slot = has_slot; }

  void OnEnded(Ticket ticket, Ending ending) override {
    const Known known = live.at(ticket);
    if (ending == Ending::kTimedOut) CHECK(now == *known.admitted + known.claim.patience);
    if (ending == Ending::kTimedOutHeldBack) {
      CHECK((!known.admitted && now == known.added + known.claim.patience * 11 / 10));
    }
    REQUIRE((running != ticket && ended.emplace(ticket, ending).second));
    live.erase(ticket);
  }
};

// Makes random changes, and calls `check` after each.
void Play(Bench& bench, uid_t num_users, const std::function<void()>& check) {
  std::minstd_rand random(Catch::rngSeed() + GENERATE(1, 2, 3, 4, 5, 6));
  for (int step = 0; step < 1500; ++step) {
    const auto choice = random() % 20;
    if (choice < 9) {
      bench.Add({.uid = static_cast<uid_t>(random() % num_users),
                 .priority = static_cast<Priority>(random() % 3),
                 .patience = 10ms * (1 + random() % 90),
                 .has_deadline = random() % 8 != 0,
                 .repeats = random() % 16 == 0,
                 .runnable = random() % 16 != 0});
    } else if (choice < 14 && bench.running) {
      bench.EndTurn(static_cast<Queue::Turn>(random() % 3));
    } else if (choice < 16 && !bench.live.empty()) {
      const auto place = static_cast<ptrdiff_t>(random() % bench.live.size());
      bench.queue.Remove(std::next(bench.live.begin(), place)->first);
    } else if (choice == 16) {
      random() % 5 == 0 ? bench.queue.Suspend() : bench.queue.Resume();
    } else {
      bench.Pass(1ms * (random() % 120));
    }
    bench.queue.Advance();
    check();
  }
}

bool IsUrgent(const Claim& claim) {
  return claim.priority == Priority::kHigh && claim.runnable && !claim.repeats;
}

TEST_CASE("each request ends exactly once, and at its timeout if nothing else ends it") {
  Bench bench;
  Play(bench, 3, [&] {
    REQUIRE(std::ranges::none_of(bench.live, [&](const auto& item) {
      const Bench::Known& known = item.second;
      return known.admitted && !known.claim.repeats &&
             bench.now >= *known.admitted + known.claim.patience;
    }));
  });
  while (!bench.live.empty()) bench.queue.Remove(bench.live.begin()->first);
  CHECK(bench.ended.size() == bench.added);
  CHECK(bench.queue.size() == 0);
  for (const Ending ending : {Ending::kFinished, Ending::kFailed, Ending::kTimedOut}) {
    CHECK(
        std::ranges::any_of(bench.ended, [&](const auto& item) { return item.second == ending; }));
  }
}

TEST_CASE("the device never idles beside work, and has as many slots taken as it can, up to 8") {
  Bench bench;
  Play(bench, 3, [&] {
    const auto slots =
        std::ranges::count_if(bench.live, [](const auto& item) { return item.second.has_slot; });
    REQUIRE(std::cmp_less_equal(slots, Queue::kSlots));
    if (bench.queue.suspended()) return;
    REQUIRE(std::cmp_equal(slots, std::min(bench.live.size(), Queue::kSlots)));
    REQUIRE(bench.running.has_value() == std::ranges::any_of(bench.live, [](const auto& item) {
              return item.second.claim.runnable;
            }));
  });
}

TEST_CASE("one user's blocking requests go by priority, then by deadline") {
  const auto rank = [](const Bench::Known& known) {
    const Claim& claim = known.claim;
    return std::pair(-static_cast<int>(claim.priority),
                     claim.has_deadline ? known.added + claim.patience : Clock::time_point());
  };
  Bench bench;
  bench.on_start = [&](const Bench::Known& started) {
    REQUIRE(std::ranges::none_of(bench.live, [&](const auto& item) {
      const Bench::Known& other = item.second;
      if (started.claim.repeats) return IsUrgent(other.claim);
      return other.claim.runnable && !other.claim.repeats && rank(other) < rank(started);
    }));
  };
  Play(bench, 1, [] {});
}

TEST_CASE("HIGH preempts anything lower, and is itself paused only by a suspension") {
  Bench bench;
  bool was_suspended = false;
  bench.on_start = [&](const Bench::Known&) { was_suspended = false; };
  Play(bench, 1, [&] {
    was_suspended |= bench.queue.suspended();
    if (!bench.running || was_suspended) return;
    if (IsUrgent(bench.live.at(*bench.running).claim)) {
      REQUIRE_FALSE(bench.pause_asked);
    } else if (std::ranges::any_of(bench.live,
                                   [](const auto& item) { return IsUrgent(item.second.claim); })) {
      REQUIRE(bench.pause_asked);
    }
  });
}

TEST_CASE("with endless runs of any priorities, no user waits more than a slice for each other") {
  const uid_t users = GENERATE(2, 3, 5);
  Bench bench;
  bench.obeys_pauses = true;
  for (uid_t uid = 0; uid < users; ++uid) {
    bench.Add({.uid = uid, .priority = static_cast<Priority>(2 - (uid % 3)), .patience = 1h});
  }
  std::vector<Clock::time_point> last_served(users, bench.now);
  for (bench.queue.Advance(); bench.now < Clock::time_point() + 1h + 20s; bench.Pass(10ms)) {
    last_served[bench.live.at(bench.running.value()).claim.uid] = bench.now;
    REQUIRE(bench.now - std::ranges::min(last_served) <= FairShare::kSlice * users);
  }
}

TEST_CASE(
    "by the posted drivers' rules, no request waits for a slot and priority counts for nothing") {
  const auto due = [](const Bench::Known& known) {
    return known.claim.has_deadline ? known.added + known.claim.patience : Clock::time_point();
  };
  Bench bench({.obeys_priority = false, .queues_past_its_slots = false});
  bench.on_start = [&](const Bench::Known& started) {
    REQUIRE((started.claim.repeats || std::ranges::none_of(bench.live, [&](const auto& item) {
               const Bench::Known& other = item.second;
               return other.claim.runnable && !other.claim.repeats && due(other) < due(started);
             })));
  };
  Play(bench, 1, [&] {
    REQUIRE(std::ranges::all_of(bench.live, [](const auto& item) {
      return item.second.has_slot || !item.second.admitted;
    }));
  });
  CHECK(std::ranges::any_of(bench.ended,
                            [](const auto& item) { return item.second == Ending::kFoundNoSlot; }));
}

TEST_CASE("repeating requests take turns with each other and with blocking ones") {
  Bench bench;
  const Ticket first = bench.Add({.repeats = true});
  const Ticket second = bench.Add({.repeats = true});
  const Ticket third = bench.Add({.patience = 1h});
  const Ticket fourth = bench.Add({.patience = 1h});
  std::vector<Ticket> order;
  while (order.size() < 6) {
    bench.queue.Advance();
    order.push_back(bench.running.value());
    bench.EndTurn(Queue::Turn::kFinished);
  }
  CHECK(order == std::vector{first, third, second, fourth, first, second});
}

}  // namespace
}  // namespace trinity::emul
