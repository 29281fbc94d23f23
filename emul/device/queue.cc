#include "emul/device/queue.h"

#include <algorithm>

namespace trinity::emul {

bool Queue::GoesBefore(const Entry& newer, const Entry& older) const {
  if (!rules_.obeys_priority) return newer.due <= older.due;
  return newer.claim.priority != older.claim.priority ? newer.claim.priority > older.claim.priority
                                                      : newer.due < older.due;
}

bool Queue::Entry::IsCandidate(std::optional<uid_t> favoured) const {
  return claim.runnable && claim.uid == favoured.value_or(claim.uid);
}

void Queue::Add(Ticket ticket, const Claim& claim) {
  const Clock::time_point now = host_.Now();
  // A driver that is suspended waits eleven times for a tenth of the timeout.
  Entry& entry = entries_.emplace_back(
      Entry{.ticket = ticket,
            .claim = claim,
            .due = claim.has_deadline ? now + claim.patience : Clock::time_point(),
            .timeout = now + (claim.patience / 10 * 11)});
  if (!rules_.obeys_priority) entry.claim.priority = Priority::kLow;
  if (!suspended_) Admit(entry);
}

void Queue::Admit(Entry& entry) {
  entry.held_back = false;
  entry.timeout = host_.Now() + entry.claim.patience;
  if (entry.claim.repeats) entry.timeout.reset();
  host_.OnAdmitted(entry.ticket);
}

void Queue::Remove(Ticket ticket) {
  End(std::ranges::find(entries_, ticket, &Entry::ticket), Ending::kRemoved);
}

void Queue::EndTurn(Turn turn) {
  const Position entry = *std::exchange(running_, std::nullopt);
  if (turn == Turn::kStalled) entry->claim.runnable = false;
  if (turn == Turn::kPaused || turn == Turn::kStalled) return;
  if (turn == Turn::kFinished && entry->claim.repeats) {
    entries_.splice(entries_.end(), entries_, entry);
  } else {
    End(entry, turn == Turn::kFinished ? Ending::kFinished : Ending::kFailed);
  }
}

void Queue::End(Position entry, Ending ending) {
  if (running_ == entry) {
    running_.reset();
    host_.AbortTurn();
  }
  const Ticket ticket = entry->ticket;
  entries_.erase(entry);
  host_.OnEnded(ticket, ending);
}

void Queue::Suspend() {
  suspended_ = true;
  if (running_) host_.PauseTurn();
}

void Queue::Resume() {
  suspended_ = false;
  for (Entry& entry : entries_) {
    if (entry.held_back) Admit(entry);
  }
}

void Queue::Advance() {
  EndOverdue();
  if (suspended_) return;
  if (!rules_.queues_past_its_slots) GiveOutSlotsOrEnd();
  const std::optional<uid_t> favoured = FavouredUser();
  if (!running_) {
    if (const auto next = ChooseNext(favoured); next != entries_.end()) Start(next);
  }
  GiveOutSlots();
  if (running_ && ShouldPreempt(**running_, favoured)) host_.PauseTurn();
}

void Queue::EndOverdue() {
  const Clock::time_point now = host_.Now();
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (!entry->timeout || *entry->timeout > now) continue;
    End(entry, entry->held_back ? Ending::kTimedOutHeldBack : Ending::kTimedOut);
  }
}

std::optional<Clock::time_point> Queue::NextDeadline() const {
  const std::optional<Clock::time_point> timeout = NextTimeout();
  const std::optional<Clock::time_point> change = fair_share_.NextChange();
  return suspended_ || !change ? timeout : std::min(*change, timeout.value_or(*change));
}

std::optional<Clock::time_point> Queue::NextTimeout() const {
  std::optional<Clock::time_point> first;
  for (const Entry& entry : entries_) {
    if (entry.timeout) first = std::min(first.value_or(*entry.timeout), *entry.timeout);
  }
  return first;
}

std::optional<uid_t> Queue::FavouredUser() {
  std::set<uid_t> wanting;
  for (const Entry& entry : entries_) {
    if (entry.claim.runnable) wanting.insert(entry.claim.uid);
  }
  return fair_share_.Favoured(wanting, last_served_, host_.Now());
}

Queue::Position Queue::ChooseNext(std::optional<uid_t> favoured) {
  const auto none = entries_.end();
  auto blocking = none;
  auto repeating = none;
  for (auto entry = entries_.begin(); entry != none; ++entry) {
    if (!entry->IsCandidate(favoured)) continue;
    if (entry->claim.repeats) {
      if (repeating == none) repeating = entry;
    } else if (blocking == none || GoesBefore(*entry, *blocking)) {
      blocking = entry;
    }
  }
  if (blocking == none) return repeating;
  const bool urgent = blocking->claim.priority == Priority::kHigh;
  return repeating == none || last_turn_repeated_ || urgent ? blocking : repeating;
}

bool Queue::ShouldPreempt(const Entry& running, std::optional<uid_t> favoured) const {
  const auto preempts = [&](const Entry& entry) {
    return entry.claim.priority == Priority::kHigh && !entry.claim.repeats &&
           entry.IsCandidate(favoured);
  };
  if (!running.IsCandidate(favoured)) return true;
  return !preempts(running) && std::ranges::any_of(entries_, preempts);
}

void Queue::Start(Position entry) {
  running_ = entry;
  last_turn_repeated_ = entry->claim.repeats;
  last_served_ = entry->claim.uid;
  // Whatever runs has a slot. If none is free, the latest to have got one gives it back.
  if (!entry->has_slot) {
    if (std::cmp_equal(std::ranges::count_if(entries_, &Entry::has_slot), kSlots)) {
      SetSlot(*std::ranges::find_if(entries_.rbegin(), entries_.rend(), &Entry::has_slot), false);
    }
    SetSlot(*entry, true);
  }
  host_.StartTurn(entry->ticket);
}

void Queue::SetSlot(Entry& entry, bool has_slot) {
  entry.has_slot = has_slot;
  host_.OnSlotChanged(entry.ticket, has_slot);
}

void Queue::GiveOutSlots() {
  size_t taken = std::ranges::count_if(entries_, &Entry::has_slot);
  for (auto entry = entries_.begin(); entry != entries_.end() && taken < kSlots; ++entry) {
    if (entry->has_slot) continue;
    SetSlot(*entry, true);
    ++taken;
  }
}

// Only a device that has just resumed has more than one request without a slot.
void Queue::GiveOutSlotsOrEnd() {
  for (size_t taken = std::ranges::count_if(entries_, &Entry::has_slot); taken < entries_.size();) {
    auto first = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (!entry->has_slot && (first == entries_.end() || GoesBefore(*entry, *first))) {
        first = entry;
      }
    }
    if (taken == kSlots) {
      End(first, Ending::kFoundNoSlot);
    } else {
      SetSlot(*first, true);
      ++taken;
    }
  }
}

}  // namespace trinity::emul
