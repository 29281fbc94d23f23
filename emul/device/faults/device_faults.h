#pragma once

#include <list>

#include "base/timers.h"
#include "emul/device/faults/rule_book.h"
#include "ioctl/device.h"

namespace trinity::emul {

// Applies the rules to one device's ioctls, and serves the commands that change them.
class DeviceFaults final : public Faults, public Interceptor {
 public:
  struct Hooks {
    std::function<Status(const Caller&)> require_authority;
    std::function<void()> count;
    // Ends with `why` the requests of a uid, or of TRINITY_EMUL_ANY.
    std::function<void(int64_t uid, const Status& why)> reset;
  };

  DeviceFaults(Timers& timers, RuleBook& rules, uint32_t device, Hooks hooks)
      : timers_(timers), rules_(rules), device_(device), hooks_(std::move(hooks)) {}

  // Lets the delayed calls go on now, and injects nothing more.
  void ShutDown();

  bool Intercept(const std::shared_ptr<DispatchedCall>& call) override;

  Status AddRule(const Caller&, trinity_emul_fault&) override;
  Status ListRules(const Caller&, trinity_emul_faults&) override;
  Status ClearRules(const Caller&, uint32_t& id) override;

 private:
  struct Delayed {
    std::shared_ptr<DispatchedCall> call;
    Clock::time_point due;
    Cleanup timer;
  };

  void Inject(const trinity_emul_fault& rule, const Caller& caller,
              const std::shared_ptr<DispatchedCall>& call);
  void CheckOn(std::list<Delayed>::iterator delayed);

  Timers& timers_;
  RuleBook& rules_;
  const uint32_t device_;
  const Hooks hooks_;
  std::list<Delayed> delayed_;
  bool shut_down_ = false;
};

}  // namespace trinity::emul
