#pragma once

#include <unordered_map>

#include "base/event_loop.h"

namespace trinity {

// Tells when files are closed, in whichever process, without holding a reference to them. It has
// one inotify instance, of which a user usually may have 128, so a program shares one watcher.
class CloseWatcher {
 public:
  explicit CloseWatcher(EventLoop& loop) : loop_(loop) {}

  // Must have succeeded before anything is watched.
  Status Start();
  bool started() const { return static_cast<bool>(inotify_); }

  // Calls back once, when the last descriptor and mapping of a memfd have gone.
  Result<Cleanup> WatchLastClose(int memfd, EventLoop::Callback callback);

  // Calls back whenever some open of the same file ends. The kernel reports that a moment before it
  // drops the locks of that open. A file can have only one such watch.
  Result<Cleanup> WatchEveryClose(int fd, EventLoop::Callback callback);

  // Runs the callbacks for the closes that have already happened, without waiting for the loop.
  void Drain();

 private:
  struct Subscriber {
    EventLoop::Callback callback;
    bool once;
  };

  Result<Cleanup> Watch(int fd, uint32_t events, Subscriber subscriber);
  void Notify(int watch);
  void RecoverFromOverflow();

  EventLoop& loop_;
  UniqueFd inotify_;
  Cleanup readable_;
  std::unordered_map<int, Subscriber> subscribers_;
};

}  // namespace trinity
