// The chip's own timeline, for device.clock=device. From arrivals, priorities and estimates alone,
// it decides when each request starts, is preempted, ends or times out. The Queue has the rules.
//
// It reads no clock and computes no result. Each change is given with its time, and RunUntil plays
// the changes in order. It cannot get past the start of a run whose estimate is missing, so it
// waits there and catches up later. Its history is the same however late the estimates come.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "emul/device/queue.h"

namespace trinity::emul {

class Chip : private Queue::Host {
 public:
  struct Estimate {
    Clock::duration length{};  // above zero if the request is to repeat
    // How far into the run it can be preempted, in ascending order.
    std::vector<Clock::duration> pause_points;
    Queue::Turn ending = Queue::Turn::kFinished;  // once all of `length` has been run
  };

  // Hears what happens, at the time that now() gives. It may call no member that is not const.
  class Listener {
   public:
    virtual ~Listener() = default;

    virtual void OnArrived(Ticket ticket) = 0;
    virtual void OnSlotChanged(Ticket ticket, bool has_slot) = 0;
    // `done` is how much of the run earlier turns have done.
    virtual void OnTurnStarted(Ticket ticket, Clock::duration done) = 0;
    // Not called for a turn that is cut short, since OnEnded follows that at once.
    virtual void OnTurnEnded(Ticket ticket, Queue::Turn turn) = 0;
    virtual void OnEnded(Ticket ticket, Queue::Ending ending) = 0;
  };

  Chip(Listener& listener, Queue::Rules rules) : listener_(listener), queue_(*this, rules) {}

  // The times of these changes and of RunUntil must never go back.
  void Add(Clock::time_point time, Ticket ticket, const Claim& claim);
  // Does nothing if the request has ended by then. Unless it has an estimate, it takes no time.
  void Remove(Clock::time_point time, Ticket ticket);
  void Suspend(Clock::time_point time);
  void Resume(Clock::time_point time);

  // Once for each request, at any time before it ends.
  void SetEstimate(Ticket ticket, Estimate estimate);

  // Stops early if it comes to wait for an estimate.
  void RunUntil(Clock::time_point time);

  Clock::time_point now() const { return now_; }

  // The request whose estimate it is waiting for.
  std::optional<Ticket> Awaited() const;
  // The request that has the chip, unless its estimate is awaited.
  std::optional<Ticket> Running() const;
  // Whether that request is certain to time out before its run is over.
  bool IsRunningInVain() const;
  // When RunUntil next has something to do, unless an estimate is awaited.
  std::optional<Clock::time_point> NextEvent() const;

 private:
  struct Work {
    std::optional<Estimate> estimate;
    Clock::duration done{};
  };

  struct Turn {
    Ticket ticket;
    Clock::time_point started;
    bool has_begun = false;  // the listener has been told
    std::optional<Clock::time_point> pause_asked;
  };

  struct Change {
    Clock::time_point time;
    std::function<void()> apply;
  };

  Clock::time_point Now() override { return now_; }
  void StartTurn(Ticket ticket) override { turn_ = Turn{ticket, now_}; }
  void PauseTurn() override;
  void AbortTurn() override { turn_.reset(); }
  void OnAdmitted(Ticket /*ticket*/) override {}
  void OnSlotChanged(Ticket ticket, bool has_slot) override;
  void OnEnded(Ticket ticket, Queue::Ending ending) override;

  Clock::time_point EndOfTurn() const;
  void EndTurn();
  void Step();

  Listener& listener_;
  Queue queue_;
  Clock::time_point now_;
  std::deque<Change> changes_;  // that have yet to be played
  std::map<Ticket, Work> work_;
  std::optional<Turn> turn_;
};

}  // namespace trinity::emul
