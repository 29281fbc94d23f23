#include "emul/device/faults/rule_book.h"

#include <algorithm>
#include <sstream>

#include "emul/device/faults/rule_text.h"

namespace trinity::emul {

Result<uint32_t> RuleBook::Add(trinity_emul_fault rule, int64_t owner) {
  TRY(CheckRule(rule));
  if (rule.device != TRINITY_EMUL_ANY && static_cast<uint32_t>(rule.device) >= device_count_) {
    return Fail(EINVAL, "fault rule \"{}\": device.count is {}", FormatRule(rule), device_count_);
  }
  if (entries_.size() == TRINITY_EMUL_FAULTS_MAX) {
    return Fail(ENOSPC, "there are {} fault rules, which is the limit", entries_.size());
  }
  rule.id = ++last_id_;
  rule.uid = owner;
  rule.calls = 0;
  rule.injected = 0;
  entries_.push_back({rule, std::mt19937_64(rule.seed)});
  return last_id_;
}

Status RuleBook::AddAll(const std::string& texts) {
  std::istringstream words(texts);
  for (std::string text; words >> text;) {
    // A space after a comma does not start another rule.
    for (std::string more; text.ends_with(',') && words >> more;) text += more;
    TRY(Add(TRY(ParseRule(text)), TRINITY_EMUL_ANY));
  }
  return {};
}

Status RuleBook::Clear(uint32_t id, int64_t owner) {
  const size_t cleared = std::erase_if(entries_, [&](const Entry& entry) {
    return (id == 0 || entry.rule.id == id) &&
           (owner == TRINITY_EMUL_ANY || entry.rule.uid == owner);
  });
  if (id != 0 && cleared == 0) return Fail(ENOENT, "the caller has no fault rule {}", id);
  return {};
}

void RuleBook::List(trinity_emul_faults& list) const {
  for (const Entry& entry : entries_) list.rules[list.num_rules++] = entry.rule;
}

bool RuleBook::Targets(uint32_t command) const {
  return std::ranges::any_of(entries_,
                             [&](const Entry& entry) { return entry.rule.command == command; });
}

bool RuleBook::Entry::Fires() {
  switch (rule.trigger) {
    case TRINITY_EMUL_FAULT_NTH:
      return rule.calls == rule.count;
    case TRINITY_EMUL_FAULT_AFTER:
      return rule.calls > rule.count;
    case TRINITY_EMUL_FAULT_CHANCE:
      // The standard fixes the engine's numbers but not a distribution's, and a seed must mean the
      // same everywhere.
      return static_cast<double>(random() >> 11) * 0x1p-53 < rule.probability;
    default:
      return true;
  }
}

std::optional<trinity_emul_fault> RuleBook::Draw(uint32_t command, uint32_t device, uid_t uid) {
  const auto covers = [](int64_t wanted, int64_t actual) {
    return wanted == TRINITY_EMUL_ANY || wanted == actual;
  };
  std::optional<trinity_emul_fault> fired;
  for (Entry& entry : entries_) {
    trinity_emul_fault& rule = entry.rule;
    if (rule.command != command || !covers(rule.device, device) || !covers(rule.uid, uid)) continue;
    ++rule.calls;
    if (!entry.Fires() || fired) continue;
    ++rule.injected;
    fired = rule;
  }
  return fired;
}

}  // namespace trinity::emul
