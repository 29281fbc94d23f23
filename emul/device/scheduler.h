// Owns a device's requests: it keeps their records and answers their callers. Its Sequencer decides
// when they run.
#pragma once

#include <map>

#include "emul/device/sequencer.h"

namespace trinity::emul {

class Scheduler : private Sequencer::Owner {
 public:
  static constexpr size_t kMaxRequestsPerUser = 1024;

  using Filter = std::function<bool(const Request&)>;

  Scheduler(Common& common, uint32_t device, Stats& stats, DeviceInstruments& instruments);

  // Fails with ENOMEM past kMaxRequestsPerUser.
  Status Submit(Request request);

  // Ends the requests that match, with `answer` for their callers. Returns how many.
  size_t EndAll(const Filter& filter, const Status& answer);

  void Suspend();
  void Resume();

  // Whether requests that end from now on leave a profile.
  void SetProfiling(bool on) { profiling_ = on; }
  bool profiling() const { return profiling_; }

  bool suspended() const { return sequencer_->suspended(); }
  size_t size() const { return requests_.size(); }

 private:
  Request& Find(Ticket ticket) override { return requests_.at(ticket); }
  bool WantsProfileFile(const Request& request) const override;
  void OnAdmitted(Ticket ticket, Clock::time_point time) override;
  void OnSlotChanged(Ticket ticket, bool has_slot, Clock::time_point time) override;
  void OnEnded(Ticket ticket, Queue::Ending ending, Clock::time_point time) override;
  void Advance() override;

  bool has_chip_clock() const { return common_.settings.clock == ClockKind::kDevice; }
  std::string ExplainTimeout(const Request& request) const;
  Status AnswerFor(const Request& request, Queue::Ending ending) const;
  void Record(Request& request, const Status& answer, Clock::time_point time);
  void Answer(Request& request, const Status& answer);
  size_t Remove(const Filter& filter, const Status& answer);
  void CheckOnCallers();

  Common& common_;
  const uint32_t device_;
  Stats& stats_;
  DeviceInstruments& instruments_;
  const Driver& driver_ = common_.driver;
  bool profiling_ = driver_.boots_with_profiles;
  uint64_t last_ticket_ = 0;
  std::map<Ticket, Request> requests_;
  std::unique_ptr<Sequencer> sequencer_;
  // Answering can release a file, which comes back to us, so it waits until a step is over.
  std::vector<std::function<void()>> answers_;
  Cleanup deadline_;
  Cleanup caller_check_;
};

}  // namespace trinity::emul
