// The chip's timeline, against a plain simulation. Catch2's --rng-seed varies the histories.
#include "emul/device/chip.h"

#include <random>

#include "tests/emul/device/plain_chip.h"
#include "tests/support/catch.h"

namespace trinity::emul {
namespace {

constexpr int64_t kCycles = 400;

// Plays changes on a Chip, and writes down what it hears.
class ChipUnderTest : private Chip::Listener {
 public:
  explicit ChipUnderTest(bool is_posted) : chip_(*this, {!is_posted, !is_posted}) {}

  // The host looks after the chip only at every `lag`th change, and gives estimates only on demand.
  ChipHistory Play(const std::vector<ChipChange>& changes, size_t lag) {
    for (size_t i = 0; i < changes.size(); ++i) {
      const ChipChange& change = changes[i];
      chip_.RunUntil(TimeOf(change.cycle - 1));
      if (i % lag == 0) CatchUp(change.cycle - 1);
      Apply(change);
    }
    CatchUp(kCycles - 1);
    FillUntil(kCycles);
    return history_;
  }

 private:
  static Clock::time_point TimeOf(int64_t cycle) {
    return Clock::time_point(std::chrono::hours(1) + Clock::duration(cycle));
  }

  void Apply(const ChipChange& change) {
    const Clock::time_point time = TimeOf(change.cycle);
    switch (change.kind) {
      case ChipChange::Kind::kAdd:
        unsent_[change.ticket] = change.estimate;
        return chip_.Add(time, change.ticket, change.claim);
      case ChipChange::Kind::kRemove:
        SendEstimate(change.ticket);
        return chip_.Remove(time, change.ticket);
      case ChipChange::Kind::kSuspend:
        return chip_.Suspend(time);
      case ChipChange::Kind::kResume:
        return chip_.Resume(time);
    }
  }

  void SendEstimate(Ticket ticket) {
    if (auto entry = unsent_.extract(ticket)) chip_.SetEstimate(ticket, entry.mapped());
  }

  void CatchUp(int64_t cycle) {
    for (chip_.RunUntil(TimeOf(cycle)); chip_.Awaited(); chip_.RunUntil(TimeOf(cycle))) {
      SendEstimate(*chip_.Awaited());
    }
  }

  void FillUntil(int64_t cycle) { history_.cycles.resize(cycle, state_); }

  int64_t Now() const { return (chip_.now() - TimeOf(0)).count(); }

  // The state from now on.
  ChipHistory::Cycle& Next() {
    FillUntil(Now());
    return state_;
  }

  void OnArrived(Ticket /*ticket*/) override {}
  void OnTurnStarted(Ticket ticket, Clock::duration /*done*/) override { Next().running = ticket; }
  void OnTurnEnded(Ticket /*ticket*/, Queue::Turn /*turn*/) override { Next().running.reset(); }

  void OnSlotChanged(Ticket ticket, bool has_slot) override {
    Next().with_slots.erase(ticket);
    if (has_slot) state_.with_slots.insert(ticket);
  }

  void OnEnded(Ticket ticket, Queue::Ending ending) override {
    Next().with_slots.erase(ticket);
    if (state_.running == ticket) state_.running.reset();
    unsent_.erase(ticket);
    history_.ends[ticket] = {Now(), ending};
  }

  Chip chip_;
  std::map<Ticket, Chip::Estimate> unsent_;
  ChipHistory::Cycle state_;
  ChipHistory history_;
};

ChipChange RandomRequest(std::minstd_rand& random, bool is_posted) {
  ChipChange add{.claim = {.priority = static_cast<Priority>(random() % 3),
                           .patience = Clock::duration(10 + (random() % 120)),
                           .has_deadline = random() % 8 != 0,
                           .repeats = random() % 24 == 0,
                           .runnable = random() % 16 != 0}};
  for (auto left = 1 + (random() % 4); left > 0; --left) {
    if (add.estimate.length.count() > 0) add.estimate.pause_points.push_back(add.estimate.length);
    add.estimate.length += Clock::duration(1 + (random() % 6));
  }
  if (is_posted && add.claim.repeats) add.estimate.ending = Queue::Turn::kStalled;
  const bool is_faulty = random() % 16 == 0;
  if (is_faulty) {
    add.estimate = {.ending = is_posted ? Queue::Turn::kStalled : Queue::Turn::kFailed};
  }
  return add;
}

std::vector<ChipChange> RandomChanges(std::minstd_rand& random, bool is_posted) {
  using enum ChipChange::Kind;
  const auto longest_gap = 3 + (random() % 20);
  std::vector<ChipChange> changes;
  uint64_t added = 0;
  for (int64_t cycle = 1; cycle < kCycles; cycle += static_cast<int64_t>(random() % longest_gap)) {
    const auto choice = random() % 32;
    ChipChange change{.kind = choice == 0 ? kSuspend : kResume};
    if (choice >= 10) {
      change = RandomRequest(random, is_posted);
      change.ticket = Ticket{++added};
    } else if (choice >= 6) {
      change = {.kind = kRemove, .ticket = Ticket{random() % (added + 1)}};
    }
    change.cycle = cycle;
    changes.push_back(change);
  }
  return changes;
}

TEST_CASE("the chip does what a plain simulation does cycle by cycle, however late the estimates") {
  const bool is_posted = GENERATE(false, true);
  std::minstd_rand random(Catch::rngSeed() + 1);
  std::set<Queue::Ending> endings;
  for (int round = 0; round < 60; ++round) {
    const std::vector<ChipChange> changes = RandomChanges(random, is_posted);
    const ChipHistory expected = PlainChip(is_posted).Play(changes, kCycles);
    for (const size_t lag : {1, 5, 1000}) {
      INFO("round " << round << ", lag " << lag);
      const ChipHistory history = ChipUnderTest(is_posted).Play(changes, lag);
      const auto differing = std::ranges::mismatch(history.cycles, expected.cycles).in1;
      REQUIRE(differing - history.cycles.begin() == kCycles);
      REQUIRE((history.ends == expected.ends));
    }
    for (const auto& [ticket, end] : expected.ends) endings.insert(end.second);
  }
  // Each driver has five ways to end a request, and the histories must have met them all.
  CHECK(endings.size() == 5);
}

}  // namespace
}  // namespace trinity::emul
