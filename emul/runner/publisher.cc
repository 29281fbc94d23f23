#include "emul/runner/publisher.h"

#include "base/log.h"
#include "base/program.h"
#include "profile/rec_file.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kBatchTime{50};

}  // namespace

Publisher::File::File(Publisher& publisher, const RunTerms& terms, uint32_t device,
                      std::shared_ptr<const RunProfile> profile)
    : publisher_(publisher),
      device_(device),
      profile_(std::move(profile)),
      entry_(new ProfileFolder::Entry{terms.req_id, terms.uid}),
      whole_(profile_ != nullptr) {}

Publisher::File::~File() {
  if (!written_) return;
  publisher_.Add({[&folder = publisher_.folder_, entry = entry_, whole = whole_] {
    folder.Remove(*entry, whole);
  }});
}

void Publisher::File::Write() {
  publisher_.Add({[&folder = publisher_.folder_, entry = entry_, device = device_,
                   profile = std::move(profile_)] {
    Bytes rec = profile ? profile->rec : Bytes();
    if (profile) profile::StampRec(rec, profile->request_at, device, entry->req_id);
    if (const Status written = folder.Write(*entry, rec); !written) {
      log::Error("request {} gets no profile file: {}", entry->req_id, written.error().reason);
    }
  }});
}

void Publisher::File::FindPath(std::function<void(const std::string&)> then) {
  if (!std::exchange(written_, true)) Write();
  const auto path = std::make_shared<std::string>();
  publisher_.Add({[path, entry = entry_] { *path = entry->path; },
                  [path, then = std::move(then)] { then(*path); }});
}

Publisher::~Publisher() {
  Settle();
  batch_timer_ = {};
}

std::shared_ptr<Publisher::File> Publisher::Publish(const RunTerms& terms, uint32_t device,
                                                    std::shared_ptr<const RunProfile> profile) {
  return std::make_shared<File>(*this, terms, device, std::move(profile));
}

void Publisher::Add(Chore chore) {
  const bool awaited = chore.then != nullptr;
  {
    const std::scoped_lock lock(mutex_);
    chores_.push_back(std::move(chore));
  }
  if (awaited) {
    Wake();
  } else if (!batch_timer_) {
    batch_timer_ = loop_.After(kBatchTime, [this] { Wake(); });
  }
}

void Publisher::Wake() {
  batch_timer_ = {};
  if (!thread_.joinable()) thread_ = StartThread([this] { Work(); }).value_or(std::jthread());
  std::unique_lock lock(mutex_);
  // If no thread can be started, the loop writes the files itself.
  if (!thread_.joinable()) return DoChores(lock);
  has_batch_ = true;
  lock.unlock();
  woken_.notify_one();
}

void Publisher::Work() {
  std::unique_lock lock(mutex_);
  while (!ending_) {
    woken_.wait(lock, [this] { return ending_ || std::exchange(has_batch_, false); });
    DoChores(lock);
  }
}

// Does only the chores that are queued now. Those that come meanwhile make the next batch.
void Publisher::DoChores(std::unique_lock<std::mutex>& lock) {
  for (Chore& chore : std::exchange(chores_, {})) {
    lock.unlock();
    chore.work();
    lock.lock();
    if (!chore.then) continue;
    callbacks_.push_back(std::exchange(chore.then, nullptr));
    loop_.Post([this] { CallBack(); });
  }
}

void Publisher::CallBack() {
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> callbacks = std::exchange(callbacks_, {});
  lock.unlock();
  for (const auto& callback : callbacks) callback();
}

void Publisher::Settle() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  lock.unlock();
  woken_.notify_one();
  thread_ = {};
  lock.lock();
  ending_ = false;
  DoChores(lock);
  lock.unlock();
  CallBack();
}

}  // namespace trinity::emul
