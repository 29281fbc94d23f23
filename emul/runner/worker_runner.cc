#include "emul/runner/worker_runner.h"

#include "base/log.h"

namespace trinity::emul {
namespace {

using namespace std::chrono_literals;

constexpr auto kWorkerIdleTime = 30s;
constexpr auto kReclaimPatience = 250ms;
constexpr auto kReapPeriod = 1ms;
// The loop stays awake for a run this short, since sleeping and waking would add much to it.
constexpr auto kShortRun = 150us;

}  // namespace

void WorkerRunner::Start(const Run<Region>& run, bool wants_file, Done done) {
  turn_ = std::make_shared<Turn>(Turn{run, wants_file, std::move(done)});
  if (!backend_.writes_profile_file) return HandToWorker("");
  turn_->file = publisher_.Publish(run.terms, plan_.device, nullptr);
  turn_->file->FindPath([this, turn = std::weak_ptr(turn_)](const std::string& path) {
    if (!turn.expired()) HandToWorker(path);
  });
}

void WorkerRunner::HandToWorker(const std::string& profile_path) {
  const uid_t uid = turn_->run.terms.uid;
  // A worker may have died while idle, without our having heard of it yet.
  if (slots_.contains(uid) && !slots_[uid].worker->Start(turn_->run, profile_path, turn_->paused)) {
    Dismiss(uid);
  }
  const Status started = slots_.contains(uid) ? Status() : StartOnNewWorker(profile_path);
  if (!started) {
    turn_->timer = loop_.After(
        {}, [this, reason = started.error().reason] { Finish(outcome::WorkerFailed{reason}); });
    return;
  }
  Slot& slot = slots_[uid];
  slot.idle_timer = {};
  turn_->on_worker = true;
  turn_->started = Clock::now();
  if (slot.last_run_was_short) loop_.StayAwakeFor(kShortRun);
}

Status WorkerRunner::StartOnNewWorker(const std::string& profile_path) {
  const uid_t uid = turn_->run.terms.uid;
  std::unique_ptr<WorkerProcess> worker = TRY(WorkerProcess::Spawn(plan_));
  // If this fails the worker has died, which the watch will report.
  std::ignore = worker->Start(turn_->run, profile_path, turn_->paused);
  Cleanup watch = loop_.Watch(worker->run_fd(), [this, uid](int) { OnRunChannel(uid); });
  slots_[uid] = {std::move(worker), std::move(watch)};
  return {};
}

void WorkerRunner::OnRunChannel(uid_t uid) {
  if (!turn_ || !turn_->on_worker || turn_->run.terms.uid != uid) {
    log::Warning("triv2-{}: the idle worker of uid {} has ended", plan_.device, uid);
    Dismiss(uid);
    return;
  }
  Slot& slot = slots_[uid];
  WorkerProcess::News news = slot.worker->Collect();
  if (std::holds_alternative<WorkerProcess::StillRunning>(news)) return;
  turn_->on_worker = false;
  if (std::holds_alternative<WorkerProcess::NeedsReplacing>(news)) {
    Dismiss(uid);
    return HandToWorker("");
  }
  if (const auto* lost = std::get_if<WorkerProcess::Lost>(&news)) {
    return FailAfterExit(uid, lost->detail);
  }
  slot.last_run_was_short = Clock::now() - turn_->started < kShortRun;
  slot.idle_timer = loop_.After(kWorkerIdleTime, [this, uid] { Dismiss(uid); });
  auto& outcome = std::get<Outcome>(news);
  if (auto* finished = std::get_if<outcome::Finished>(&outcome); finished && turn_->wants_file) {
    return Publish(std::move(*finished));
  }
  Finish(std::move(outcome));
}

// The reason says how the worker ended, which is known only once it has been reaped.
void WorkerRunner::FailAfterExit(uid_t uid, const std::string& detail) {
  Dismiss(uid).on_exit.emplace_back([this, turn = std::weak_ptr(turn_), detail](int wait_status) {
    if (turn.expired()) return;
    Finish(outcome::WorkerFailed{
        fmt::format("the back end's worker {}{}", DescribeEnd(wait_status), detail)});
  });
}

void WorkerRunner::Publish(outcome::Finished finished) {
  if (backend_.writes_profile_file) {
    turn_->file->MarkWhole();
    finished.file = turn_->file;
    return Finish(std::move(finished));
  }
  turn_->file = publisher_.Publish(turn_->run.terms, plan_.device, finished.profile);
  if (!publisher_.files_are_awaited()) {
    return Finish(outcome::Finished{finished.profile, turn_->file});
  }
  turn_->file->FindPath(
      [this, turn = std::weak_ptr(turn_), profile = finished.profile](const std::string& /*path*/) {
        if (!turn.expired()) Finish(outcome::Finished{profile, turn_->file});
      });
}

void WorkerRunner::Finish(Outcome outcome) {
  const Done done = std::move(turn_->done);
  turn_.reset();
  done(std::move(outcome));
}

void WorkerRunner::Pause() {
  turn_->paused = true;
  if (turn_->on_worker) slots_[turn_->run.terms.uid].worker->Pause();
}

// Killing is the one way that works for every back end, also one that hangs.
void WorkerRunner::Abort() {
  if (turn_->on_worker) Dismiss(turn_->run.terms.uid);
  turn_.reset();
}

Runner::Progress WorkerRunner::Observe() const {
  if (!turn_->on_worker || !backend_.shows_progress) return {};
  const WorkerProcess& worker = *slots_.at(turn_->run.terms.uid).worker;
  return {worker.estimated_cycles(), worker.ProcessorTime()};
}

WorkerRunner::Exiting& WorkerRunner::Dismiss(uid_t uid) {
  const auto slot = slots_.extract(uid);
  Exiting& exiting = exiting_.emplace_back(Exiting{std::move(slot.mapped().worker)});
  exiting.worker->Kill();
  // Whoever waits for it to drop its mappings can go on once it has exited.
  for (const Reclaiming& each : slot.mapped().reclaiming) {
    if (each.then) exiting.on_exit.emplace_back([then = each.then](int) { then(); });
  }
  if (!reap_timer_) reap_timer_ = loop_.After(kReapPeriod, [this] { ReapExited(); });
  return exiting;
}

// Workers are reaped in the order in which they were killed, so AfterAborts waits only for the
// last.
void WorkerRunner::ReapExited() {
  while (!exiting_.empty() && exiting_.front().worker->HasEnded()) {
    const Exiting exited = std::move(exiting_.front());
    exiting_.pop_front();
    for (const auto& callback : exited.on_exit) callback(exited.worker->wait_status());
  }
  reap_timer_ = exiting_.empty() ? Cleanup() : loop_.After(kReapPeriod, [this] { ReapExited(); });
}

void WorkerRunner::AfterAborts(std::function<void()> then) {
  if (exiting_.empty()) return then();
  exiting_.back().on_exit.emplace_back([then = std::move(then)](int) { then(); });
}

// A failure to send is harmless, since a worker also drops idle mappings by itself.
void WorkerRunner::Tell(Forget forget) {
  for (auto& [uid, slot] : slots_) slot.worker->cache_channel().Send(BytesOf(forget));
}

void WorkerRunner::Reclaim(uid_t uid, std::function<void()> then) {
  const auto found = slots_.find(uid);
  if (found == slots_.end()) return AfterAborts(std::move(then));
  Slot& slot = found->second;
  const Channel& channel = slot.worker->cache_channel();
  if (!channel.Send(BytesOf(Forget{Forget::What::kEverything}))) return then();
  slot.cache_watch = loop_.Watch(channel.fd(), [this, uid](int) { OnCacheChannel(uid); });
  Reclaiming& reclaiming = slot.reclaiming.emplace_back(Reclaiming{std::move(then)});
  reclaiming.timer =
      loop_.After(kReclaimPatience, [&reclaiming] { std::exchange(reclaiming.then, nullptr)(); });
}

void WorkerRunner::OnCacheChannel(uid_t uid) {
  Slot& slot = slots_[uid];
  std::byte token{};
  std::ignore = slot.worker->cache_channel().Receive(MutableBytesOf(token));
  const std::function<void()> then = std::move(slot.reclaiming.front().then);
  slot.reclaiming.pop_front();
  if (slot.reclaiming.empty()) slot.cache_watch = {};
  if (then) then();
}

void WorkerRunner::Settle() {
  while (!slots_.empty()) Dismiss(slots_.begin()->first);
  for (ReapExited(); !exiting_.empty(); ReapExited()) {
    std::this_thread::sleep_for(kReapPeriod / 10.0);
  }
}

}  // namespace trinity::emul
