#include "emul/device/faults/rule_text.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "ioctl/ioctls.h"

namespace trinity::emul {
namespace {

using Text = std::string_view;

constexpr int kLastErrno = EHWPOISON;
constexpr uint32_t kMaxDelayMs = 600000;

struct PlainAction {
  Text name;
  uint32_t action;
};

constexpr std::array kPlainActions{PlainAction{"hang", TRINITY_EMUL_FAULT_HANG},
                                   PlainAction{"corrupt", TRINITY_EMUL_FAULT_CORRUPT},
                                   PlainAction{"reset", TRINITY_EMUL_FAULT_RESET}};

// Removes the text up to `separator`, and the separator, and returns the former.
Text TakeUntil(Text& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const Text taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return Trim(taken);
}

Result<uint64_t> ParseNumber(Text key, Text value, uint64_t max = UINT64_MAX) {
  const auto number = ParseUnsigned(Trim(value));
  if (number && number <= max) return *number;
  if (max == UINT64_MAX) return Fail(EINVAL, "{} takes a whole number", key);
  return Fail(EINVAL, "{} takes a whole number up to {}", key, max);
}

Result<uint32_t> ParseCommand(Text name) {
  std::string known;
  for (const Ioctl& row : DriverIoctls()) {
    if (Lowercase(row.name) == name) return row.command;
    known += fmt::format(" {}", row.name);
  }
  return Fail(EINVAL, "it must start with an ioctl and a colon; the ioctls are{}", known);
}

Status ParseAction(Text text, trinity_emul_fault& rule) {
  if (const auto* plain = std::ranges::find(kPlainActions, text, &PlainAction::name);
      plain != kPlainActions.end()) {
    rule.action = plain->action;
    return {};
  }
  for (int code = 1; code <= kLastErrno; ++code) {
    if (Lowercase(ErrnoName(code)) != text) continue;
    rule.action = TRINITY_EMUL_FAULT_ERRNO;
    rule.amount = code;
    return {};
  }
  if (TakeUntil(text, '=') != "delay") {
    return Fail(EINVAL,
                "the action must be an errno such as EIO, delay=MS, hang, corrupt or reset");
  }
  rule.action = TRINITY_EMUL_FAULT_DELAY;
  rule.amount = TRY(ParseNumber("delay", text, kMaxDelayMs));
  return {};
}

Status ParseOption(Text key, Text value, trinity_emul_fault& rule) {
  if (key == "seed") {
    rule.seed = TRY(ParseNumber(key, value));
  } else if (key == "device") {
    rule.device = static_cast<int32_t>(TRY(ParseNumber(key, value, kMaxDevices - 1)));
  } else if (key != "nth" && key != "after" && key != "p") {
    return Fail(EINVAL, "the options are nth, after, p, seed and device, not \"{}\"", key);
  } else if (rule.trigger != TRINITY_EMUL_FAULT_ALWAYS) {
    return Fail(EINVAL, "it may have only one of nth, after and p");
  } else if (key == "p") {
    double probability = -1;
    const char* end = std::from_chars(value.begin(), value.end(), probability).ptr;
    rule.trigger = TRINITY_EMUL_FAULT_CHANCE;
    rule.probability = end == value.end() ? probability : -1;
  } else {
    rule.trigger = key == "nth" ? TRINITY_EMUL_FAULT_NTH : TRINITY_EMUL_FAULT_AFTER;
    rule.count = TRY(ParseNumber(key, value));
  }
  return {};
}

Result<trinity_emul_fault> ParseLowercase(Text text) {
  trinity_emul_fault rule{.command = TRY(ParseCommand(TakeUntil(text, ':'))),
                          .device = TRINITY_EMUL_ANY};
  TRY(ParseAction(TakeUntil(text, ','), rule));
  while (!text.empty()) {
    Text option = TakeUntil(text, ',');
    const Text key = TakeUntil(option, '=');
    TRY(ParseOption(key, Trim(option), rule));
  }
  TRY(CheckRule(rule));
  return rule;
}

}  // namespace

Result<trinity_emul_fault> ParseRule(std::string_view text) {
  auto rule = ParseLowercase(Lowercase(text));
  if (!rule) return Fail(EINVAL, "fault rule \"{}\": {}", text, rule.error().reason);
  return rule;
}

Status CheckRule(const trinity_emul_fault& rule) {
  const uint32_t action = rule.action;
  const auto rows = DriverIoctls();
  if (std::ranges::find(rows, +rule.command, &Ioctl::command) == rows.end()) {
    return Fail(EINVAL, "only the driver's own commands can be given faults");
  }
  if (action < TRINITY_EMUL_FAULT_ERRNO || action > TRINITY_EMUL_FAULT_RESET ||
      rule.trigger > TRINITY_EMUL_FAULT_CHANCE ||
      (action == TRINITY_EMUL_FAULT_ERRNO && (rule.amount == 0 || rule.amount > kLastErrno)) ||
      (action == TRINITY_EMUL_FAULT_DELAY && rule.amount > kMaxDelayMs)) {
    return Fail(EINVAL, "the action, its amount or the trigger is out of range");
  }
  if ((action == TRINITY_EMUL_FAULT_HANG || action == TRINITY_EMUL_FAULT_CORRUPT) &&
      rule.command != TRINITY_IOCTL_RUN_INPUT) {
    return Fail(EINVAL, "hang and corrupt are for RUN_INPUT only");
  }
  if (rule.trigger == TRINITY_EMUL_FAULT_NTH && rule.count == 0) {
    return Fail(EINVAL, "nth counts from 1");
  }
  if (!(rule.probability >= 0 && rule.probability <= 1)) {
    return Fail(EINVAL, "p takes a number from 0 to 1, such as 0.05");
  }
  return {};
}

// The struct is packed, and a plus makes a copy that a reference can be bound to.
std::string FormatRule(const trinity_emul_fault& rule) {
  std::string text = fmt::format("{}:", FindIoctl(rule.command).name);
  if (rule.action == TRINITY_EMUL_FAULT_ERRNO) {
    text += ErrnoName(static_cast<int>(rule.amount));
  } else if (rule.action == TRINITY_EMUL_FAULT_DELAY) {
    text += fmt::format("delay={}", +rule.amount);
  } else {
    text += std::ranges::find(kPlainActions, +rule.action, &PlainAction::action)->name;
  }
  if (rule.trigger == TRINITY_EMUL_FAULT_NTH) text += fmt::format(",nth={}", +rule.count);
  if (rule.trigger == TRINITY_EMUL_FAULT_AFTER) text += fmt::format(",after={}", +rule.count);
  if (rule.trigger == TRINITY_EMUL_FAULT_CHANCE) {
    text += fmt::format(",p={},seed={}", +rule.probability, +rule.seed);
  }
  if (rule.device != TRINITY_EMUL_ANY) text += fmt::format(",device={}", +rule.device);
  return text;
}

}  // namespace trinity::emul
