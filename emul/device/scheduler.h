// Carries out what the Queue decides: it starts runs, keeps the records and answers the callers.
#pragma once

#include <map>

#include "emul/device/device_instruments.h"
#include "emul/runner.h"

namespace trinity::emul {

class Scheduler : private Queue::Host {
 public:
  static constexpr size_t kMaxRequestsPerUser = 1024;

  using Filter = std::function<bool(const Request&)>;

  Scheduler(Common& common, uint32_t device, DeviceClock& clock, Stats& stats,
            DeviceInstruments& instruments)
      : common_(common), device_(device), clock_(clock), stats_(stats), instruments_(instruments) {}

  // Fails with ENOMEM past kMaxRequestsPerUser.
  Status Submit(Request request);

  // Ends the requests that match, with `answer` for their callers. Returns how many.
  size_t EndAll(const Filter& filter, const Status& answer);

  void Suspend();
  void Resume();

  // Whether requests that end from now on leave a profile.
  void SetProfiling(bool on) { profiling_ = on; }
  bool profiling() const { return profiling_; }

  bool suspended() const { return queue_.suspended(); }
  size_t size() const { return queue_.size(); }

 private:
  Clock::time_point Now() override { return clock_.Now(); }
  void StartTurn(Ticket ticket) override;
  void PauseTurn() override { runner().Pause(); }
  void AbortTurn() override;
  void OnAdmitted(Ticket ticket) override;
  void OnSlotChanged(Ticket ticket, bool has_slot) override;
  void OnEnded(Ticket ticket, Queue::Ending ending) override;

  Runner& runner() const { return *common_.runners[device_]; }
  void OnOutcome(const Outcome& outcome);
  bool SpendDeviceTime(Ticket ticket, int64_t cycles);
  void WatchForHang(std::chrono::nanoseconds processor_time, uint32_t idle_looks);
  std::string ExplainTimeout(const Request& request) const;
  Queue::Turn TakeOutcome(Request& request, const Outcome& outcome);
  Status AnswerFor(const Request& request, Queue::Ending ending) const;
  void Record(Request& request, const Status& answer);
  void Answer(Request& request, const Status& answer);
  size_t Remove(const Filter& filter, const Status& answer);
  void Advance();
  void CheckOnCallers();

  Common& common_;
  const uint32_t device_;
  DeviceClock& clock_;
  Stats& stats_;
  DeviceInstruments& instruments_;
  const Driver& driver_ = common_.driver;
  Queue queue_{*this, {driver_.obeys_priority, driver_.queues_past_its_slots}};
  bool profiling_ = driver_.boots_with_profiles;
  uint64_t last_ticket_ = 0;
  std::map<Ticket, Request> requests_;
  std::optional<Ticket> on_runner_;
  bool just_aborted_ = false;
  // Answering can release a file, which comes back to us, so it waits until a step is over.
  std::vector<std::function<void()>> answers_;
  Cleanup deadline_;
  Cleanup caller_check_;
  Cleanup hang_check_;
};

}  // namespace trinity::emul
