// Decides which of a device's requests runs, and ends each exactly once.
//
// One request runs at a time: the highest priority first, then the nearest deadline. HIGH preempts
// the others between instructions. Repeating requests alternate with the rest, so that neither kind
// starves. The driver's eight command slots decide only which requests show as RUNNING.
#pragma once

#include <list>

#include "emul/backend/runner.h"
#include "emul/device_instruments.h"
#include "emul/fair_share.h"

namespace trinity::emul {

class Scheduler {
 public:
  static constexpr size_t kSlots = 8;
  static constexpr size_t kMaxRequestsPerUser = 1024;

  using Filter = std::function<bool(const Request&)>;

  Scheduler(Common& common, uint32_t device, Stats& stats, DeviceInstruments& instruments)
      : common_(common), device_(device), stats_(stats), instruments_(instruments) {}

  // Fails with ENOMEM past kMaxRequestsPerUser.
  Status Submit(Request request);

  // Ends the requests that match, with `outcome` for their callers. Returns how many.
  size_t EndAll(const Filter& filter, const Status& outcome);

  void Suspend();
  void Resume();

  bool suspended() const { return suspended_; }
  size_t size() const { return requests_.size(); }
  Runner& runner() { return runner_; }

 private:
  using Position = std::list<Request>::iterator;

  Clock::duration Patience(const Request& request) const;
  void Admit(Position request);
  void Answer(Request& request, const Status& outcome);
  void Advance();
  void Dispatch();
  void GiveOutSlots();
  Position ChooseNext(std::optional<uid_t> favoured);
  bool ShouldPreempt(const Request& running, std::optional<uid_t> favoured) const;
  Status Start(Position request);
  void OnProgress(Result<Progress> progress);
  void End(Position request, const Status& outcome, profile::ServedProfile profile = {});
  void TimeOut(Position request, const Status& outcome);
  void CheckOnCallers();

  Common& common_;
  const uint32_t device_;
  Stats& stats_;
  DeviceInstruments& instruments_;
  std::list<Request> requests_;  // by arrival; a repeating one goes to the back after each turn
  std::optional<Position> running_;
  // Dropping one can release its file, which comes back to us, so it waits until a step is over.
  std::vector<Device::Completion> answered_;
  bool last_turn_repeated_ = false;
  uid_t last_served_ = 0;
  FairShare fair_share_;
  bool suspended_ = false;
  Cleanup caller_check_;
  Runner runner_{common_.loop, common_.settings, device_};
};

}  // namespace trinity::emul
