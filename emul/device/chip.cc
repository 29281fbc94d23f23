#include "emul/device/chip.h"

#include <algorithm>
#include <utility>

namespace trinity::emul {

void Chip::Add(Clock::time_point time, Ticket ticket, const Claim& claim) {
  work_.emplace(ticket, Work());
  changes_.push_back({time, [this, ticket, claim] {
                        listener_.OnArrived(ticket);
                        queue_.Add(ticket, claim);
                      }});
}

void Chip::Remove(Clock::time_point time, Ticket ticket) {
  const auto work = work_.find(ticket);
  if (work == work_.end()) return;
  // No estimate will come now. To assume a long run could make other requests time out.
  if (!work->second.estimate) work->second.estimate = Estimate{.ending = Queue::Turn::kStalled};
  changes_.push_back({time, [this, ticket] {
                        if (work_.contains(ticket)) queue_.Remove(ticket);
                      }});
}

void Chip::Suspend(Clock::time_point time) {
  changes_.push_back({time, [this] { queue_.Suspend(); }});
}

void Chip::Resume(Clock::time_point time) {
  changes_.push_back({time, [this] { queue_.Resume(); }});
}

void Chip::SetEstimate(Ticket ticket, Estimate estimate) {
  work_.at(ticket).estimate = std::move(estimate);
}

std::optional<Ticket> Chip::Awaited() const {
  if (!turn_ || work_.at(turn_->ticket).estimate) return std::nullopt;
  return turn_->ticket;
}

std::optional<Ticket> Chip::Running() const {
  if (!turn_ || !turn_->has_begun) return std::nullopt;
  return turn_->ticket;
}

bool Chip::IsRunningInVain() const {
  const Work& work = work_.at(turn_->ticket);
  const std::optional<Clock::time_point> timeout = queue_.TimeoutOfTurn();
  return timeout && *timeout < turn_->started + (work.estimate->length - work.done);
}

void Chip::RunUntil(Clock::time_point time) {
  while (!Awaited()) {
    if (turn_ && !std::exchange(turn_->has_begun, true)) {
      listener_.OnTurnStarted(turn_->ticket, work_.at(turn_->ticket).done);
    }
    const std::optional<Clock::time_point> next = NextEvent();
    now_ = std::max(now_, std::min(next.value_or(time), time));
    if (!next || *next > time) return;
    Step();
  }
}

std::optional<Clock::time_point> Chip::NextEvent() const {
  if (Awaited()) return std::nullopt;
  std::optional<Clock::time_point> next = queue_.NextDeadline();
  const auto consider = [&](Clock::time_point time) { next = std::min(next.value_or(time), time); };
  if (turn_) consider(EndOfTurn());
  if (!changes_.empty()) consider(changes_.front().time);
  return next;
}

// All that happens at one instant. A run that ends just at its timeout has met it.
void Chip::Step() {
  if (turn_ && EndOfTurn() <= now_) EndTurn();
  for (; !changes_.empty() && changes_.front().time <= now_; changes_.pop_front()) {
    changes_.front().apply();
  }
  queue_.Advance();
}

// A turn that is asked to pause goes on to the next pause point, and always gets something done.
Clock::time_point Chip::EndOfTurn() const {
  const Work& work = work_.at(turn_->ticket);
  Clock::duration until = work.estimate->length;
  if (turn_->pause_asked) {
    const Clock::duration run = std::max(*turn_->pause_asked - turn_->started, Clock::duration(1));
    const std::vector<Clock::duration>& points = work.estimate->pause_points;
    const auto point = std::ranges::lower_bound(points, work.done + run);
    if (point != points.end()) until = std::min(until, *point);
  }
  return turn_->started + (until - work.done);
}

void Chip::EndTurn() {
  const Turn turn = *std::exchange(turn_, std::nullopt);
  Work& work = work_.at(turn.ticket);
  work.done += now_ - turn.started;
  Queue::Turn ending = Queue::Turn::kPaused;
  if (work.done >= work.estimate->length) {
    ending = work.estimate->ending;
    work.done = {};
  }
  listener_.OnTurnEnded(turn.ticket, ending);
  queue_.EndTurn(ending);
}

void Chip::PauseTurn() {
  if (!turn_->pause_asked) turn_->pause_asked = now_;
}

void Chip::OnSlotChanged(Ticket ticket, bool has_slot) {
  listener_.OnSlotChanged(ticket, has_slot);
}

void Chip::OnEnded(Ticket ticket, Queue::Ending ending) {
  work_.erase(ticket);
  listener_.OnEnded(ticket, ending);
}

}  // namespace trinity::emul
