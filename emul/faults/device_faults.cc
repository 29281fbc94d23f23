#include "emul/faults/device_faults.h"

#include "base/log.h"
#include "emul/faults/rule_text.h"

namespace trinity::emul {
namespace {

// An ordinary user's rule would outlast their being alone on the device, so it spares the others.
int64_t OwnerFor(const Client& client) {
  return client.MaySee(geteuid()) ? TRINITY_EMUL_ANY : int64_t{client.uid};
}

}  // namespace

void DeviceFaults::Intercept(const Client& client, uint32_t command, Verdict verdict) {
  const std::optional<trinity_emul_fault> rule = rules_.Draw(command, device_, client.uid);
  if (!rule) return verdict(RunFault::kNone);
  hooks_.count();
  const std::string note = fmt::format("injected by fault rule {} ({}) at its call {}", +rule->id,
                                       FormatRule(*rule), +rule->calls);
  // A call that fails has a line in the log anyway.
  if (rule->action == TRINITY_EMUL_FAULT_ERRNO) {
    return verdict(Fail(static_cast<int>(rule->amount), "{}", note));
  }
  log::Error("triv2-{} {}[{}]: {}", device_, client.name, client.pid, note);

  if (rule->action == TRINITY_EMUL_FAULT_DELAY) {
    const Clock::time_point due = Clock::now() + std::chrono::milliseconds(+rule->amount);
    CheckOn(delayed_.insert(delayed_.end(), {client.caller, due, std::move(verdict)}));
  } else if (rule->action == TRINITY_EMUL_FAULT_RESET) {
    const Failure reset = Fail(ECANCELED, "the device was reset by fault rule {}", +rule->id);
    hooks_.reset(rule->uid, reset);
    verdict(command == TRINITY_IOCTL_RUN_INPUT ? Result<RunFault>(reset) : RunFault::kNone);
  } else {
    verdict(rule->action == TRINITY_EMUL_FAULT_HANG ? RunFault::kHang : RunFault::kCorrupt);
  }
}

void DeviceFaults::CheckOn(std::list<Delayed>::iterator call) {
  const Clock::duration left = call->due - Clock::now();
  const bool gone = call->caller.CheckState() == Caller::State::kGone;
  if (!gone && !shut_down_ && left.count() > 0) {
    call->timer = loop_.After(std::min<Clock::duration>(left, Caller::kCheckPeriod),
                              [this, call] { CheckOn(call); });
    return;
  }
  const Verdict verdict = std::move(call->verdict);
  delayed_.erase(call);
  verdict(gone ? Result<RunFault>(Fail(ECANCELED, "the caller was killed")) : RunFault::kNone);
}

void DeviceFaults::ShutDown() {
  shut_down_ = true;
  while (!delayed_.empty()) CheckOn(delayed_.begin());
}

Status DeviceFaults::AddRule(const Client& client, trinity_emul_fault& rule) {
  TRY(hooks_.require_authority(client));
  rule.id = TRY(rules_.Add(rule, OwnerFor(client)));
  return {};
}

Status DeviceFaults::ListRules(const Client& /*client*/, trinity_emul_faults& list) {
  rules_.List(list);
  return {};
}

Status DeviceFaults::ClearRules(const Client& client, uint32_t& id) {
  TRY(hooks_.require_authority(client));
  return rules_.Clear(id, OwnerFor(client));
}

}  // namespace trinity::emul
