// Decides when a device's requests run and end, and has the runner compute them. There is one kind
// for each value of device.clock.
#pragma once

#include <memory>
#include <optional>

#include "emul/device/device_instruments.h"
#include "emul/runner.h"

namespace trinity::emul {

class Sequencer {
 public:
  // Owns the requests, keeps their records and answers their callers.
  class Owner {
   public:
    virtual ~Owner() = default;

    virtual Request& Find(Ticket ticket) = 0;
    virtual bool WantsProfileFile(const Request& request) const = 0;

    // These three may not call the sequencer.
    virtual void OnAdmitted(Ticket ticket, Clock::time_point time) = 0;
    virtual void OnSlotChanged(Ticket ticket, bool has_slot, Clock::time_point time) = 0;
    virtual void OnEnded(Ticket ticket, Queue::Ending ending, Clock::time_point time) = 0;

    // The sequencer calls this after news from the runner, and it calls Sequencer::Advance.
    virtual void Advance() = 0;
  };

  struct Context {
    Owner& owner;
    Common& common;
    uint32_t device;
    DeviceInstruments& instruments;

    Runner& runner() const { return *common.runners[device]; }
    Queue::Rules rules() const {
      return {common.driver.obeys_priority, common.driver.queues_past_its_slots};
    }

    // How a turn ends whose run has finished.
    Queue::Turn FinishedTurn(const Request& request) const;
    // How a turn ends whose run has failed. It notes the reason in the request.
    Queue::Turn FailedTurn(Request& request, const Outcome& outcome) const;
  };

  virtual ~Sequencer() = default;

  // Call this before a change, which then takes place at the present time. It may end requests.
  virtual void CatchUp() = 0;

  // None of these starts anything, so that several can make one change. Call Advance afterwards.
  virtual void Add(Ticket ticket) = 0;
  virtual void Remove(Ticket ticket) = 0;
  virtual void Suspend() = 0;
  virtual void Resume() = 0;

  // Ends what is overdue, then starts or preempts. Returns when to call it again, at the latest.
  virtual std::optional<Clock::time_point> Advance() = 0;

  virtual bool suspended() const = 0;
};

// A run lasts as long as the host takes to compute it.
std::unique_ptr<Sequencer> MakeHostSequencer(const Sequencer::Context& context);

// A run lasts as long as the chip is estimated to take.
std::unique_ptr<Sequencer> MakeChipSequencer(const Sequencer::Context& context);

}  // namespace trinity::emul
