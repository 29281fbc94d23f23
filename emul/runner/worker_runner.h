#pragma once

#include <deque>
#include <list>
#include <map>

#include "base/event_loop.h"
#include "emul/runner.h"
#include "emul/runner/publisher.h"
#include "emul/runner/worker_process.h"

namespace trinity::emul {

// Runs in worker processes. Each uid has one of its own, which is started on demand and replaced
// after a crash.
class WorkerRunner final : public Runner {
 public:
  WorkerRunner(EventLoop& loop, Publisher& publisher, const WorkerPlan& plan)
      : loop_(loop), publisher_(publisher), plan_(plan) {}

  void Start(const Run<Region>& run, bool wants_file, Done done) override;
  void Pause() override;
  void Abort() override;
  Progress Observe() const override;
  void AfterAborts(std::function<void()> then) override;
  void Tell(Forget forget) override;
  void Reclaim(uid_t uid, std::function<void()> then) override;
  void Settle() override;

 private:
  // The current run. Its callbacks hold a weak pointer, so that they do nothing after Abort.
  struct Turn {
    const Run<Region>& run;
    bool wants_file;
    Done done;
    bool paused = false;
    bool on_worker = false;
    std::shared_ptr<Publisher::File> file;
    Clock::time_point started;
    Cleanup timer;
  };

  // Waits for an acknowledgement on the cache channel; `then` is null once it is overdue.
  struct Reclaiming {
    std::function<void()> then;
    Cleanup timer;
  };

  // One user's worker.
  struct Slot {
    std::unique_ptr<WorkerProcess> worker;
    Cleanup run_watch;
    Cleanup cache_watch;
    Cleanup idle_timer;
    std::deque<Reclaiming> reclaiming;
    bool last_run_was_short = false;
  };

  // A worker that has been killed, and has yet to end.
  struct Exiting {
    std::unique_ptr<WorkerProcess> worker;
    std::vector<std::function<void(int wait_status)>> on_exit;
  };

  void HandToWorker(const std::string& profile_path);
  Status StartOnNewWorker(const std::string& profile_path);
  void OnRunChannel(uid_t uid);
  void OnCacheChannel(uid_t uid);
  void FailAfterExit(uid_t uid, const std::string& detail);
  void Publish(outcome::Finished finished);
  void Finish(Outcome outcome);
  Exiting& Dismiss(uid_t uid);
  void ReapExited();

  EventLoop& loop_;
  Publisher& publisher_;
  const WorkerPlan plan_;
  const BackendTraits backend_ = TraitsOf(plan_.settings.backend);
  std::map<uid_t, Slot> slots_;
  std::list<Exiting> exiting_;
  Cleanup reap_timer_;
  std::shared_ptr<Turn> turn_;
};

}  // namespace trinity::emul
