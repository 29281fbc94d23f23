// A small process in the launcher's process group, for two things that the launcher cannot do
// alone.
//
// Linux does not say whether a signal was sent to one process or to its whole group. Nobody signals
// the witness alone, so a signal that it has had too was for the group.
//
// A stopped launcher can neither serve a call nor see its command go on, so the witness wakes it.
#pragma once

#include <csignal>
#include <memory>

#include "base/channel.h"
#include "base/cleanup.h"

namespace trinity::launcher {

class Witness {
 public:
  // It is a child of the calling thread, which must have all signals blocked.
  static Result<std::unique_ptr<Witness>> Start(int listener);

  Witness(pid_t pid, Channel channel) : pid_(pid), channel_(std::move(channel)) {}
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  pid_t pid() const { return pid_; }

  // Whether it has had this signal from the same sender. It waits some milliseconds for that.
  bool HasHad(const siginfo_t& signal) const;

  // While the result lives, we get SIGCONT if `command` is not stopped or a trapped call is
  // waiting.
  Cleanup ContinueUsWhenNeeded(pid_t command) const;

 private:
  const pid_t pid_;
  const Channel channel_;
};

}  // namespace trinity::launcher
