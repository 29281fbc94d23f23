// The one thread on which the devices and their transport run, so that they need no locks.
//
// It is built on ppoll, not on epoll or a library over it: seccomp wakes its listener on the
// caller's own processor, which halves a round trip, and epoll drops that hint.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/result.h"
#include "base/timers.h"
#include "base/unique_fd.h"

namespace trinity {

class EventLoop final : public Timers {
 public:
  using Callback = std::function<void()>;

  static Result<std::unique_ptr<EventLoop>> Create();
  explicit EventLoop(UniqueFd wakeup);

  // Calls back, with poll's revents, whenever `fd` is readable or hung up. Descriptors watched
  // later are polled later and served first. So a transport, which is watched first, never serves a
  // call ahead of an event that the caller caused before making it.
  Cleanup Watch(int fd, std::function<void(int events)> callback, short events = POLLIN);

  Clock::time_point Now() const override { return Clock::now(); }
  Cleanup After(Clock::duration delay, Callback callback) override;

  // Keeps the loop polling for that long instead of sleeping, for an event that is expected sooner
  // than a sleep would end. With a time of zero it polls once more.
  void StayAwakeFor(Clock::duration time) {
    awake_for_ = std::max(awake_for_, std::optional(time));
  }

  // The only member that other threads may call.
  void Post(Callback callback);

  void Run();
  void Stop() { stopped_ = true; }

 private:
  struct Watcher {
    int fd;
    short events;
    std::function<void(int)> callback;
  };

  void WaitForEvents();
  void ServeReadyDescriptors();
  void ServeDueTimers();
  void ServePosted();

  uint64_t next_id_ = 0;
  bool stopped_ = false;
  std::optional<Clock::duration> awake_for_;
  std::map<uint64_t, Watcher> watchers_;
  std::map<std::pair<Clock::time_point, uint64_t>, Callback> timers_;
  std::vector<pollfd> polled_;
  std::vector<uint64_t> polled_ids_;

  UniqueFd wakeup_;
  Cleanup wakeup_watch_;
  std::mutex posted_mutex_;
  std::vector<Callback> posted_;
};

}  // namespace trinity
