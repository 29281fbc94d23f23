// device.check: watches the ioctls of all devices for an application's mistakes, and changes no
// result. docs/checks.md describes what it finds.
//
// The Ledger knows the history of buffers and models, and Flights what the requests in flight are
// using. For that a model needs a survey. Its user's calls wait meanwhile, so that they keep their
// order, but other users' calls do not.
#pragma once

#include <deque>

#include "emul/device/checks/library_notes.h"
#include "emul/device/checks/surveys.h"
#include "emul/device/common.h"
#include "emul/device/request.h"

namespace trinity::emul {

class Checker final : public Interceptor {
 public:
  // `add_surveyor` is called once for each user, and its runner must outlast this.
  Checker(Common& common, std::function<Runner&()> add_surveyor);

  void SetDebugger(Debugger* debugger) { findings_.SetDebugger(debugger); }

  bool Intercept(const std::shared_ptr<DispatchedCall>& call) override;
  void OnAnswer(DispatchedCall& call, const Status& answer) override;
  void OnBufferMade(DispatchedCall& call, int memfd) override;
  void OnBufferGiven(DispatchedCall& call, const Result<int>& fd) override;

  // For a request that the device has accepted, and that lasts as long as the result. A repeating
  // one outlasts its call.
  Cleanup WatchRequest(uint32_t device, const Request& request, Region table);

  Status TakeNote(uint32_t device, const Caller& caller, const trinity_emul_note& note);

  // Lets the waiting calls go on now, and holds no more.
  void ShutDown();

  // Reports the last leaks, and sums up.
  std::vector<Finding> Finish();

 private:
  // What a descriptor is, or was until it was closed.
  struct Named {
    std::shared_ptr<const Buffer> buffer;  // null if it is none any more
    const BufferStory* story = nullptr;
  };

  struct User {
    Surveys surveys;
    std::deque<std::shared_ptr<DispatchedCall>> held;  // the first is waiting for a survey
  };

  User& UserOf(uid_t uid);
  std::shared_ptr<const Survey> SurveyOf(const Caller& caller, const Model& model);
  bool StartSurvey(DispatchedCall& call, const Caller& caller);
  void ReleaseHeldCalls(User& user);
  void Examine(DispatchedCall& call);
  void ExamineRelease(DispatchedCall& call, const Caller& caller);
  void ExamineModel(DispatchedCall& call, const Caller& caller);
  void ExamineRun(DispatchedCall& call, const Caller& caller);
  Named CheckUse(DispatchedCall& call, const Caller& caller, int fd, std::string_view role,
                 uint64_t offset = 0, uint64_t size = 0);
  void NoteModel(uint32_t device, const Caller& caller, uint64_t id);
  Named Look(const Caller& caller, int fd);
  Event Now(const Identity& who, std::string_view call) const;
  void SweepSoon();

  Common& common_;
  const std::function<Runner&()> add_surveyor_;
  const Clock::time_point started_ = common_.timers.Now();
  Findings findings_;
  Fingerprints fingerprints_{/*reads_dma_bufs=*/common_.transport != TRINITY_EMUL_CUSE};
  Ledger ledger_{common_.buffers, common_.models, findings_};
  Flights flights_{common_.timers, fingerprints_, ledger_, findings_};
  LibraryNotes notes_{common_.buffers, ledger_, flights_, findings_};
  std::map<uid_t, User> users_;
  // The buffer that a call in progress is allocating or freeing.
  std::map<const DispatchedCall*, uint64_t> buffer_of_call_;
  Cleanup next_sweep_;
  bool shut_down_ = false;
};

}  // namespace trinity::emul
