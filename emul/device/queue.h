// The policy that decides which of a device's requests runs, and ends each exactly once. It knows
// nothing of ioctls, workers or real time.
//
// One request runs at a time: the highest priority first, then the nearest deadline. HIGH preempts
// the others between instructions. Repeating requests alternate with the rest, so that neither kind
// starves, and FairShare keeps users from starving each other. The driver's eight command slots
// decide only which requests show as RUNNING. The posted drivers have other Rules.
#pragma once

#include <list>
#include <optional>

#include "emul/device/fair_share.h"

namespace trinity::emul {

enum class Ticket : uint64_t {};
enum class Priority { kLow, kMid, kHigh };

// All that the policy knows of a request.
struct Claim {
  uid_t uid = 0;
  Priority priority = Priority::kLow;
  Clock::duration patience{};  // from its admission until it times out
  bool has_deadline = true;    // without one, it goes before the others of its priority
  bool repeats = false;        // until it is removed; it never times out
  bool runnable = true;
};

class Queue {
 public:
  static constexpr size_t kSlots = 8;

  struct Rules {
    bool obeys_priority = true;         // if not, a tie between deadlines goes to the newest
    bool queues_past_its_slots = true;  // if not, a request that finds none free ends at once
  };

  // A request that has stalled gets no more turns, but stays until it times out or is removed.
  enum class Turn { kFinished, kPaused, kFailed, kStalled };
  enum class Ending { kFinished, kFailed, kRemoved, kTimedOut, kTimedOutHeldBack, kFoundNoSlot };

  // The queue's clock and runner, and who hears its decisions. None of these may call the queue.
  class Host {
   public:
    virtual ~Host() = default;

    virtual Clock::time_point Now() = 0;

    // Every turn that is not aborted must be reported to EndTurn.
    virtual void StartTurn(Ticket ticket) = 0;
    virtual void PauseTurn() = 0;
    virtual void AbortTurn() = 0;

    virtual void OnAdmitted(Ticket ticket) = 0;
    virtual void OnSlotChanged(Ticket ticket, bool has_slot) = 0;
    virtual void OnEnded(Ticket ticket, Ending ending) = 0;
  };

  Queue(Host& host, Rules rules) : host_(host), rules_(rules) {}

  // None of these starts anything, so that several can make one change. Call Advance afterwards.
  void Add(Ticket ticket, const Claim& claim);
  void Remove(Ticket ticket);
  void EndTurn(Turn turn);
  // A suspended device holds new requests back, and pauses the one that runs.
  void Suspend();
  void Resume();

  // Ends what is overdue, then starts or preempts.
  void Advance();

  // When Advance next has something to do, if nothing else happens before.
  std::optional<Clock::time_point> NextDeadline() const;

  // When the request that runs will time out, if ever.
  std::optional<Clock::time_point> TimeoutOfTurn() const { return (*running_)->timeout; }

  bool suspended() const { return suspended_; }
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Ticket ticket;
    Claim claim;
    Clock::time_point due;  // its place in the order, among those of its priority
    std::optional<Clock::time_point> timeout;
    bool held_back = true;
    bool has_slot = false;

    bool IsCandidate(std::optional<uid_t> favoured) const;
  };
  using Position = std::list<Entry>::iterator;

  std::optional<Clock::time_point> NextTimeout() const;
  void EndOverdue();
  bool GoesBefore(const Entry& newer, const Entry& older) const;
  void Admit(Entry& entry);
  void End(Position entry, Ending ending);
  std::optional<uid_t> FavouredUser();
  Position ChooseNext(std::optional<uid_t> favoured);
  bool ShouldPreempt(const Entry& running, std::optional<uid_t> favoured) const;
  void Start(Position entry);
  void SetSlot(Entry& entry, bool has_slot);
  void GiveOutSlots();
  void GiveOutSlotsOrEnd();

  Host& host_;
  const Rules rules_;
  std::list<Entry> entries_;  // by arrival; a repeating one goes to the back after each turn
  std::optional<Position> running_;
  bool last_turn_repeated_ = false;
  uid_t last_served_ = 0;
  FairShare fair_share_;
  bool suspended_ = false;
};

}  // namespace trinity::emul
