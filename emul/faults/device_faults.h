#pragma once

#include <list>

#include "base/event_loop.h"
#include "emul/faults/rule_book.h"
#include "ioctl/device.h"

namespace trinity::emul {

// Applies the rules to one device's ioctls, and serves the commands that change them.
class DeviceFaults final : public Faults {
 public:
  struct Hooks {
    std::function<Status(const Client&)> require_authority;
    std::function<void()> count;
    // Ends with `why` the requests of a uid, or of TRINITY_EMUL_ANY.
    std::function<void(int64_t uid, const Status& why)> reset;
  };

  DeviceFaults(EventLoop& loop, RuleBook& rules, uint32_t device, Hooks hooks)
      : loop_(loop), rules_(rules), device_(device), hooks_(std::move(hooks)) {}

  // Lets the delayed calls go on now, and injects nothing more.
  void ShutDown();

  bool Targets(uint32_t command) const override { return !shut_down_ && rules_.Targets(command); }
  void Intercept(const Client&, uint32_t command, Verdict verdict) override;
  Status AddRule(const Client&, trinity_emul_fault&) override;
  Status ListRules(const Client&, trinity_emul_faults&) override;
  Status ClearRules(const Client&, uint32_t& id) override;

 private:
  struct Delayed {
    Caller& caller;
    Clock::time_point due;
    Verdict verdict;
    Cleanup timer;
  };

  void CheckOn(std::list<Delayed>::iterator call);

  EventLoop& loop_;
  RuleBook& rules_;
  const uint32_t device_;
  const Hooks hooks_;
  std::list<Delayed> delayed_;
  bool shut_down_ = false;
};

}  // namespace trinity::emul
