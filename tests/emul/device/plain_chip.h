// The chip's rules for one user, written again in the plainest way: it looks at everything in every
// cycle, which here is a nanosecond. It shares no code with the Queue or the Chip.
#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "emul/device/chip.h"

namespace trinity::emul {

struct ChipHistory {
  struct Cycle {
    std::optional<Ticket> running;
    std::set<Ticket> with_slots;

    bool operator==(const Cycle&) const = default;
  };

  std::vector<Cycle> cycles;
  std::map<Ticket, std::pair<int64_t, Queue::Ending>> ends;
};

struct ChipChange {
  enum class Kind { kAdd, kRemove, kSuspend, kResume };

  int64_t cycle = 0;
  Kind kind = Kind::kAdd;
  Ticket ticket{};
  Claim claim;
  Chip::Estimate estimate;
};

class PlainChip {
 public:
  explicit PlainChip(bool is_posted) : is_posted_(is_posted) {}

  ChipHistory Play(const std::vector<ChipChange>& changes, int64_t num_cycles) {
    for (now_ = 0; now_ < num_cycles; ++now_) {
      EndTurnIfDue();
      for (const ChipChange& change : changes) {
        if (change.cycle == now_) Apply(change);
      }
      Decide();
      while (EndTurnIfDue()) Decide();
      ChipHistory::Cycle& cycle = history_.cycles.emplace_back();
      for (const Job& job : jobs_) {
        if (job.has_slot) cycle.with_slots.insert(job.ticket);
      }
      if (running_ == nullptr) continue;
      cycle.running = running_->ticket;
      ++running_->done;
      has_progressed_ = true;
    }
    return history_;
  }

 private:
  struct Job : ChipChange {
    std::optional<int64_t> admitted;
    int64_t done = 0;
    bool has_slot = false;

    int64_t Deadline() const { return claim.has_deadline ? cycle + claim.patience.count() : -1; }
    bool IsUrgent() const { return claim.priority == Priority::kHigh && !claim.repeats; }
  };

  void Apply(const ChipChange& change) {
    using enum ChipChange::Kind;
    if (change.kind == kAdd) {
      jobs_.push_back({change});
      if (is_posted_) jobs_.back().claim.priority = Priority::kLow;
    }
    if (change.kind == kRemove) End(change.ticket, Queue::Ending::kRemoved);
    if (change.kind == kSuspend) suspended_ = must_pause_ = true;
    if (change.kind == kResume) suspended_ = false;
    for (Job& job : jobs_) {
      if (!suspended_ && !job.admitted) job.admitted = now_;
    }
  }

  void End(Ticket ticket, Queue::Ending ending) {
    if (running_ != nullptr && running_->ticket == ticket) running_ = nullptr;
    if (jobs_.remove_if([&](const Job& job) { return job.ticket == ticket; }) != 0) {
      history_.ends[ticket] = {now_, ending};
    }
  }

  bool EndTurnIfDue() {
    if (running_ == nullptr) return false;
    Job& job = *running_;
    if (job.done < job.estimate.length.count()) {
      const auto points = std::ranges::count(job.estimate.pause_points, Clock::duration(job.done));
      if (must_pause_ && has_progressed_ && points != 0) running_ = nullptr;
      return running_ == nullptr;
    }
    running_ = nullptr;
    job.done = 0;
    if (job.estimate.ending == Queue::Turn::kStalled) {
      job.claim.runnable = false;
    } else if (job.estimate.ending == Queue::Turn::kFailed) {
      End(job.ticket, Queue::Ending::kFailed);
    } else if (job.claim.repeats) {
      jobs_.splice(jobs_.end(), jobs_, std::ranges::find(jobs_, job.ticket, &Job::ticket));
    } else {
      End(job.ticket, Queue::Ending::kFinished);
    }
    return true;
  }

  // The first in order among those that are wanted, or null.
  Job* First(auto is_wanted) {
    const auto rank = [&](const Job& job) {
      const auto number = static_cast<int64_t>(job.ticket);
      return std::tuple(-static_cast<int>(job.claim.priority), job.Deadline(),
                        is_posted_ ? -number : number);
    };
    Job* first = nullptr;
    for (Job& job : jobs_) {
      if (is_wanted(job) && (first == nullptr || rank(job) < rank(*first))) first = &job;
    }
    return first;
  }

  bool HasFreeSlot() const { return std::ranges::count_if(jobs_, &Job::has_slot) < 8; }

  void EndOverdue() {
    for (const Job& job : std::list(jobs_)) {
      const int64_t patience = job.claim.patience.count();
      if (!job.admitted && now_ == job.cycle + (patience / 10 * 11)) {
        End(job.ticket, Queue::Ending::kTimedOutHeldBack);
      } else if (job.admitted && !job.claim.repeats && now_ == *job.admitted + patience) {
        End(job.ticket, Queue::Ending::kTimedOut);
      }
    }
  }

  void StartNext() {
    running_ = First([](const Job& job) { return job.claim.runnable && !job.claim.repeats; });
    const auto repeater = std::ranges::find_if(
        jobs_, [](const Job& job) { return job.claim.runnable && job.claim.repeats; });
    if (repeater != jobs_.end() &&
        (running_ == nullptr || !(has_repeated_ || running_->IsUrgent()))) {
      running_ = &*repeater;
    }
    if (running_ == nullptr) return;
    has_repeated_ = running_->claim.repeats;
    must_pause_ = has_progressed_ = false;
    if (!running_->has_slot && !HasFreeSlot()) {
      std::find_if(jobs_.rbegin(), jobs_.rend(), std::mem_fn(&Job::has_slot))->has_slot = false;
    }
    running_->has_slot = true;
  }

  void Decide() {
    EndOverdue();
    if (suspended_) return;
    const auto lacks_slot = [](const Job& job) { return !job.has_slot; };
    for (Job* job = First(lacks_slot); is_posted_ && job != nullptr; job = First(lacks_slot)) {
      job->has_slot = HasFreeSlot();
      if (!job->has_slot) End(job->ticket, Queue::Ending::kFoundNoSlot);
    }
    if (running_ == nullptr) StartNext();
    for (Job& job : jobs_) {
      job.has_slot = job.has_slot || HasFreeSlot();
      if (running_ != nullptr && !running_->IsUrgent() && job.IsUrgent() && job.claim.runnable) {
        must_pause_ = true;
      }
    }
  }

  const bool is_posted_;
  int64_t now_ = 0;
  std::list<Job> jobs_;
  Job* running_ = nullptr;
  bool suspended_ = false;
  bool must_pause_ = false;
  bool has_progressed_ = false;  // in this turn
  bool has_repeated_ = false;    // in the last turn
  ChipHistory history_;
};

}  // namespace trinity::emul
