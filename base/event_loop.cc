#include "base/event_loop.h"

#include <sched.h>
#include <sys/eventfd.h>

#include <utility>

namespace trinity {

Result<std::unique_ptr<EventLoop>> EventLoop::Create() {
  UniqueFd wakeup(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wakeup) return FailErrno("cannot create an eventfd");
  return std::make_unique<EventLoop>(std::move(wakeup));
}

EventLoop::EventLoop(UniqueFd wakeup)
    : wakeup_(std::move(wakeup)),
      wakeup_watch_(Watch(wakeup_.get(), [this](int) { ServePosted(); })) {}

Cleanup EventLoop::Watch(int fd, std::function<void(int)> callback, short events) {
  const uint64_t id = next_id_++;
  watchers_.emplace(id, Watcher{fd, events, std::move(callback)});
  return Cleanup([this, id] { watchers_.erase(id); });
}

Cleanup EventLoop::After(Clock::duration delay, Callback callback) {
  const std::pair key(Clock::now() + delay, next_id_++);
  timers_.emplace(key, std::move(callback));
  return Cleanup([this, key] { timers_.erase(key); });
}

void EventLoop::Post(Callback callback) {
  const std::scoped_lock lock(posted_mutex_);
  posted_.push_back(std::move(callback));
  eventfd_write(wakeup_.get(), 1);
}

void EventLoop::Run() {
  for (stopped_ = false; !stopped_;) {
    WaitForEvents();
    ServeReadyDescriptors();
    ServeDueTimers();
  }
}

void EventLoop::WaitForEvents() {
  polled_.clear();
  polled_ids_.clear();
  for (const auto& [id, watcher] : watchers_) {
    polled_.push_back({.fd = watcher.fd, .events = watcher.events});
    polled_ids_.push_back(id);
  }
  if (const auto time = std::exchange(awake_for_, std::nullopt)) {
    const auto has_events = [&] { return poll(polled_.data(), polled_.size(), 0) != 0; };
    if (*time == Clock::duration() && has_events()) return;
    for (const auto until = Clock::now() + *time; Clock::now() < until; sched_yield()) {
      if (has_events()) return;
    }
  }
  timespec timeout{};
  if (!timers_.empty()) {
    const std::chrono::nanoseconds left = timers_.begin()->first.first - Clock::now();
    const int64_t nanoseconds = std::max<int64_t>(left.count(), 0);
    timeout.tv_sec = nanoseconds / std::nano::den;
    timeout.tv_nsec = nanoseconds % std::nano::den;
  }
  // After a failure no revents are set, and the next turn tries again.
  ppoll(polled_.data(), polled_.size(), timers_.empty() ? nullptr : &timeout, nullptr);
}

void EventLoop::ServeReadyDescriptors() {
  for (size_t i = polled_.size(); i-- > 0;) {
    if (polled_[i].revents == 0) continue;
    const auto watcher = watchers_.find(polled_ids_[i]);
    if (watcher == watchers_.end()) continue;
    // A copy, because a callback may end its own watch.
    const auto callback = watcher->second.callback;
    callback(polled_[i].revents);
  }
}

void EventLoop::ServeDueTimers() {
  if (timers_.empty()) return;
  const Clock::time_point now = Clock::now();
  while (!timers_.empty() && timers_.begin()->first.first <= now) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

void EventLoop::ServePosted() {
  std::vector<Callback> callbacks;
  {
    const std::scoped_lock lock(posted_mutex_);
    eventfd_t ignored = 0;
    eventfd_read(wakeup_.get(), &ignored);
    callbacks.swap(posted_);
  }
  for (const Callback& callback : callbacks) callback();
}

}  // namespace trinity
