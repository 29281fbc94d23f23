#pragma once

#include <unordered_map>

#include "base/event_loop.h"

namespace trinity {

// Tells when the last descriptor and mapping of a memfd have gone, in whichever process, without
// holding a reference to it.
class CloseWatcher {
 public:
  explicit CloseWatcher(EventLoop& loop) : loop_(loop) {}

  Status Watch(int memfd, EventLoop::Callback on_last_close);

  // Delivers now what the loop would deliver on its next turn.
  void Drain();

 private:
  void RecoverFromOverflow();

  EventLoop& loop_;
  UniqueFd inotify_;  // made on first use, since a user may have only 128
  Cleanup readable_;
  std::unordered_map<int, EventLoop::Callback> callbacks_;
};

}  // namespace trinity
