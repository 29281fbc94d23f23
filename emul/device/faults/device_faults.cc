#include "emul/device/faults/device_faults.h"

#include "base/log.h"
#include "emul/device/faults/rule_text.h"
#include "ioctl/dispatched_call.h"

namespace trinity::emul {
namespace {

// An ordinary user's rule applies to their own calls only, since others may open the device later.
int64_t OwnerFor(const Caller& caller) {
  return caller.IsAdministrator() ? TRINITY_EMUL_ANY : int64_t{caller.uid};
}

}  // namespace

bool DeviceFaults::Intercept(const std::shared_ptr<DispatchedCall>& call) {
  const uint32_t command = call->ioctl().command;
  if (shut_down_ || !rules_.Targets(command)) return false;
  const Result<Caller> caller = call->IdentifyCaller();
  if (!caller) {
    call->Finish(Failure(caller.error()));
    return true;
  }
  const std::optional<trinity_emul_fault> rule = rules_.Draw(command, device_, caller->uid);
  if (rule) Inject(*rule, *caller, call);
  return rule.has_value();
}

void DeviceFaults::Inject(const trinity_emul_fault& rule, const Caller& caller,
                          const std::shared_ptr<DispatchedCall>& call) {
  hooks_.count();
  const std::string note = fmt::format("injected by fault rule {} ({}) at its call {}", +rule.id,
                                       FormatRule(rule), +rule.calls);
  // A call that fails has a line in the log anyway.
  if (rule.action == TRINITY_EMUL_FAULT_ERRNO) {
    return call->Finish(Fail(static_cast<int>(rule.amount), "{}", note));
  }
  log::Error("triv2-{} {}[{}]: {}", device_, caller.name, caller.pid, note);

  if (rule.action == TRINITY_EMUL_FAULT_DELAY) {
    const Clock::time_point due = timers_.Now() + std::chrono::milliseconds(+rule.amount);
    CheckOn(delayed_.insert(delayed_.end(), {call, due}));
  } else if (rule.action == TRINITY_EMUL_FAULT_RESET) {
    const Failure reset = Fail(ECANCELED, "the device was reset by fault rule {}", +rule.id);
    hooks_.reset(rule.uid, reset);
    call->ioctl().command == TRINITY_IOCTL_RUN_INPUT ? call->Finish(reset) : call->Proceed();
  } else {
    call->set_fault(rule.action == TRINITY_EMUL_FAULT_HANG ? RunFault::kHang : RunFault::kCorrupt);
    call->Proceed();
  }
}

void DeviceFaults::CheckOn(std::list<Delayed>::iterator delayed) {
  const Clock::duration left = delayed->due - timers_.Now();
  const std::shared_ptr<DispatchedCall> call = delayed->call;
  const bool gone = call->call().CheckState() == Call::State::kGone;
  if (!gone && !shut_down_ && left.count() > 0) {
    delayed->timer = timers_.After(std::min<Clock::duration>(left, Call::kCheckPeriod),
                                   [this, delayed] { CheckOn(delayed); });
    return;
  }
  delayed_.erase(delayed);
  if (gone) return call->Finish(Fail(ECANCELED, "the caller was killed"));
  call->Proceed();
}

void DeviceFaults::ShutDown() {
  shut_down_ = true;
  while (!delayed_.empty()) CheckOn(delayed_.begin());
}

Status DeviceFaults::AddRule(const Caller& caller, trinity_emul_fault& rule) {
  TRY(hooks_.require_authority(caller));
  rule.id = TRY(rules_.Add(rule, OwnerFor(caller)));
  return {};
}

Status DeviceFaults::ListRules(const Caller& /*caller*/, trinity_emul_faults& list) {
  rules_.List(list);
  return {};
}

Status DeviceFaults::ClearRules(const Caller& caller, uint32_t& id) {
  TRY(hooks_.require_authority(caller));
  return rules_.Clear(id, OwnerFor(caller));
}

}  // namespace trinity::emul
