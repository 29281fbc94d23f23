#include "emul/backend/runner.h"

#include "base/log.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::seconds kWorkerIdleTime{30};

}  // namespace

Status Runner::Start(const Work& work, Done done) {
  // A worker may have died while idle, too lately for us to have heard.
  const auto seat = seats_.find(work.uid);
  if (seat == seats_.end() || !seat->second.worker->Start(work)) TRY(StartOnNewWorker(work));
  seats_[work.uid].idle_timer = {};
  busy_uid_ = work.uid;
  done_ = std::move(done);
  return {};
}

Status Runner::StartOnNewWorker(const Work& work) {
  seats_.erase(work.uid);
  std::unique_ptr<Worker> worker = TRY(Worker::Spawn(settings_, device_));
  TRY(worker->Start(work));
  Cleanup watch = loop_.Watch(worker->fd(), [this, uid = work.uid](int) { OnReadable(uid); });
  seats_[work.uid] = {std::move(worker), std::move(watch)};
  return {};
}

void Runner::OnReadable(uid_t uid) {
  if (busy_uid_ != uid) {
    log::Warning("triv2-{}: the idle worker of uid {} has ended", device_, uid);
    seats_.erase(uid);
    return;
  }
  Seat& seat = seats_[uid];
  std::optional<Result<Progress>> progress = seat.worker->Collect();
  if (!progress) return;
  if (seat.worker->alive()) {
    seat.idle_timer = loop_.After(kWorkerIdleTime, [this, uid] { seats_.erase(uid); });
  } else {
    seats_.erase(uid);
  }
  busy_uid_.reset();
  std::exchange(done_, nullptr)(std::move(*progress));
}

void Runner::Pause() { seats_[*busy_uid_].worker->Pause(); }

// Killing is the one way that works for every back end, also one that hangs.
void Runner::Abort() {
  seats_.erase(*busy_uid_);
  busy_uid_.reset();
  done_ = nullptr;
}

void Runner::TellWorkers(Forget forget) {
  for (auto& [uid, seat] : seats_) seat.worker->Tell(forget);
}

}  // namespace trinity::emul
