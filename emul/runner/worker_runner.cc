#include "emul/runner/worker_runner.h"

#include "base/log.h"

namespace trinity::emul {
namespace {

using namespace std::chrono_literals;

constexpr auto kWorkerIdleTime = 30s;
constexpr auto kReclaimPatience = 250ms;
constexpr auto kBurialPeriod = 1ms;
// Going to sleep and being woken would take a good part of such a run.
constexpr auto kShortRun = 50us;

}  // namespace

void WorkerRunner::Start(const Run<Region>& run, bool wants_file, Done done) {
  turn_ = std::make_shared<Turn>(Turn{run, wants_file, std::move(done)});
  if (plan_.settings.backend != BackendKind::kMrpsim) return HandToWorker("");
  // mRPsim has no other way to give us its profile.
  turn_->file = publisher_.Publish(run.terms, plan_.device, nullptr);
  turn_->file->FindPath([this, turn = std::weak_ptr(turn_)](const std::string& path) {
    if (!turn.expired()) HandToWorker(path);
  });
}

void WorkerRunner::HandToWorker(const std::string& profile_path) {
  const uid_t uid = turn_->run.terms.uid;
  // A worker may have died while idle, too lately for us to have heard.
  if (seats_.contains(uid) && !seats_[uid].worker->Start(turn_->run, profile_path, turn_->paused)) {
    Dismiss(uid);
  }
  const Status started = seats_.contains(uid) ? Status() : StartOnNewWorker(profile_path);
  if (!started) {
    turn_->timer = loop_.After(
        {}, [this, reason = started.error().reason] { Finish(Fail(ECANCELED, "{}", reason)); });
    return;
  }
  Seat& seat = seats_[uid];
  seat.idle_timer = {};
  turn_->on_worker = true;
  turn_->started = Clock::now();
  if (seat.last_run_was_short) loop_.StayAwakeFor(kShortRun);
}

Status WorkerRunner::StartOnNewWorker(const std::string& profile_path) {
  const uid_t uid = turn_->run.terms.uid;
  std::unique_ptr<WorkerProcess> worker = TRY(WorkerProcess::Spawn(plan_));
  // If this fails the worker has died, which the watch will report.
  std::ignore = worker->Start(turn_->run, profile_path, turn_->paused);
  Cleanup watch = loop_.Watch(worker->run_fd(), [this, uid](int) { OnRunChannel(uid); });
  seats_[uid] = {std::move(worker), std::move(watch)};
  return {};
}

void WorkerRunner::OnRunChannel(uid_t uid) {
  if (!turn_ || !turn_->on_worker || turn_->run.terms.uid != uid) {
    log::Warning("triv2-{}: the idle worker of uid {} has ended", plan_.device, uid);
    Dismiss(uid);
    return;
  }
  Seat& seat = seats_[uid];
  std::optional<Result<Outcome>> outcome = seat.worker->Collect();
  if (!outcome) return;
  turn_->on_worker = false;
  if (!*outcome && outcome->error().code == ESTALE) {
    Dismiss(uid);
    return HandToWorker("");
  }
  if (!*outcome && outcome->error().code == EPIPE) {
    Dismiss(uid).mourners.emplace_back(
        [this, turn = std::weak_ptr(turn_), detail = outcome->error().reason](int wait_status) {
          if (turn.expired()) return;
          Finish(Fail(ECANCELED, "the back end's worker {}{}", DescribeEnd(wait_status), detail));
        });
    return;
  }
  seat.last_run_was_short = Clock::now() - turn_->started < kShortRun;
  seat.idle_timer = loop_.After(kWorkerIdleTime, [this, uid] { Dismiss(uid); });
  *outcome && (*outcome)->profile && turn_->wants_file ? Publish(std::move(**outcome))
                                                       : Finish(std::move(*outcome));
}

void WorkerRunner::Publish(Outcome outcome) {
  if (turn_->file) {
    turn_->file->MarkWhole();
    outcome.file = turn_->file;
    return Finish(std::move(outcome));
  }
  turn_->file = publisher_.Publish(turn_->run.terms, plan_.device, outcome.profile);
  const auto finish = [this, turn = std::weak_ptr(turn_), outcome](const std::string& /*path*/) {
    if (!turn.expired()) Finish(Outcome{.profile = outcome.profile, .file = turn_->file});
  };
  publisher_.files_are_awaited() ? turn_->file->FindPath(finish) : finish("");
}

void WorkerRunner::Finish(Result<Outcome> outcome) {
  const Done done = std::move(turn_->done);
  turn_.reset();
  done(std::move(outcome));
}

void WorkerRunner::Pause() {
  turn_->paused = true;
  if (turn_->on_worker) seats_[turn_->run.terms.uid].worker->Pause();
}

// Killing is the one way that works for every back end, also one that hangs.
void WorkerRunner::Abort() {
  if (turn_->on_worker) Dismiss(turn_->run.terms.uid);
  turn_.reset();
}

Runner::Progress WorkerRunner::Observe() const {
  if (!turn_->on_worker || plan_.settings.backend == BackendKind::kMrpsim) return {};
  const WorkerProcess& worker = *seats_.at(turn_->run.terms.uid).worker;
  return {worker.estimated_cycles(), worker.ProcessorTime()};
}

WorkerRunner::Dying& WorkerRunner::Dismiss(uid_t uid) {
  const auto seat = seats_.extract(uid);
  Dying& dying = dying_.emplace_back(Dying{std::move(seat.mapped().worker)});
  dying.worker->Kill();
  // Its mappings go with it.
  for (const Reclaiming& each : seat.mapped().reclaiming) {
    if (each.then) dying.mourners.emplace_back([then = each.then](int) { then(); });
  }
  if (!burial_timer_) burial_timer_ = loop_.After(kBurialPeriod, [this] { BuryTheDead(); });
  return dying;
}

// In the order of their deaths, so that to wait for the last is to wait for all.
void WorkerRunner::BuryTheDead() {
  while (!dying_.empty() && dying_.front().worker->HasEnded()) {
    const Dying dead = std::move(dying_.front());
    dying_.pop_front();
    for (const auto& mourner : dead.mourners) mourner(dead.worker->wait_status());
  }
  burial_timer_ =
      dying_.empty() ? Cleanup() : loop_.After(kBurialPeriod, [this] { BuryTheDead(); });
}

void WorkerRunner::AfterAborts(std::function<void()> then) {
  if (dying_.empty()) return then();
  dying_.back().mourners.emplace_back([then = std::move(then)](int) { then(); });
}

// A lost message only delays what the worker does anyway for mappings that lie idle.
void WorkerRunner::Tell(Forget forget) {
  for (auto& [uid, seat] : seats_) seat.worker->cache_channel().Send(BytesOf(forget));
}

void WorkerRunner::Reclaim(uid_t uid, std::function<void()> then) {
  const auto found = seats_.find(uid);
  if (found == seats_.end()) return AfterAborts(std::move(then));
  Seat& seat = found->second;
  const Channel& channel = seat.worker->cache_channel();
  if (!channel.Send(BytesOf(Forget{Forget::What::kEverything}))) return then();
  seat.cache_watch = loop_.Watch(channel.fd(), [this, uid](int) { OnCacheChannel(uid); });
  Reclaiming& reclaiming = seat.reclaiming.emplace_back(Reclaiming{std::move(then)});
  reclaiming.timer =
      loop_.After(kReclaimPatience, [&reclaiming] { std::exchange(reclaiming.then, nullptr)(); });
}

void WorkerRunner::OnCacheChannel(uid_t uid) {
  Seat& seat = seats_[uid];
  std::byte token{};
  std::ignore = seat.worker->cache_channel().Receive(MutableBytesOf(token));
  const std::function<void()> then = std::move(seat.reclaiming.front().then);
  seat.reclaiming.pop_front();
  if (seat.reclaiming.empty()) seat.cache_watch = {};
  if (then) then();
}

void WorkerRunner::Settle() {
  while (!seats_.empty()) Dismiss(seats_.begin()->first);
  for (BuryTheDead(); !dying_.empty(); BuryTheDead()) {
    std::this_thread::sleep_for(kBurialPeriod / 10.0);
  }
}

}  // namespace trinity::emul
