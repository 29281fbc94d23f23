#include "emul/device/checks/findings.h"

#include <csignal>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace trinity::emul {

std::string NameOfThread(const Identity& who) {
  const std::string process = fmt::format("{}[{}]", who.name, who.pid);
  return who.tid == who.pid ? process : fmt::format("{} thread {}", process, who.tid);
}

bool HasEnded(pid_t pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

void Findings::Add(Finding finding) {
  const std::string_view kind = kFindingKinds[finding.kind];
  if (std::ranges::find(ignored_kinds_, kind) != ignored_kinds_.end()) return;
  std::vector<Finding*>& earlier = by_process_[finding.who.pid];
  const auto same_kind = [&](const Finding* each) { return each->kind == finding.kind; };
  auto original = std::ranges::find_if(earlier, [&](const Finding* each) {
    return same_kind(each) && each->call == finding.call && each->subject == finding.subject;
  });
  if (original == earlier.end() && earlier.size() >= kMaxPerProcess) {
    original = std::ranges::find_if(earlier, same_kind);
  }
  if (original != earlier.end()) {
    ++(*original)->count;
    return;
  }

  std::vector<std::string> lines{
      fmt::format("check: {} in {}, at {}", kind, NameOfThread(finding.who), finding.call),
      "    " + finding.message};
  for (const std::string& event : finding.history) lines.push_back("      " + event);
  lines.push_back("    What to do: " + finding.advice);
  Say(lines);
  earlier.push_back(&findings_.emplace_back(std::move(finding)));
}

// In one write, so that the application's own output does not land in the middle.
void Findings::Say(const std::vector<std::string>& lines) const {
  if (audience_ == Audience::kLog) {
    for (const std::string& line : lines) log::Error("{}", line);
    return;
  }
  std::string text = "triv2: ";
  for (const std::string& line : lines) text += Printable(line) + "\n";
  std::ignore = WriteAll(STDERR_FILENO, TextBytes(text));
}

void Findings::SumUp(const std::vector<const Finding*>& findings) const {
  std::vector<std::string> lines{
      fmt::format("check: {} finding{}", findings.size(), findings.size() == 1 ? "" : "s")};
  for (const Finding* finding : findings) {
    const std::string repeats =
        finding->count == 1 ? "" : fmt::format(", {} times", finding->count);
    lines.push_back(fmt::format("    {} in {}[{}], at {}{}", kFindingKinds[finding->kind],
                                finding->who.name, finding->who.pid, finding->call, repeats));
  }
  Say(lines);
}

void Findings::SumUpEndedProcesses() {
  if (audience_ != Audience::kLog) return;
  std::erase_if(by_process_, [&](const auto& process) {
    if (!HasEnded(process.first)) return false;
    SumUp({process.second.begin(), process.second.end()});
    findings_.remove_if([&](const Finding& each) { return each.who.pid == process.first; });
    return true;
  });
}

std::vector<Finding> Findings::SumUpAll() {
  std::vector<const Finding*> all;
  for (const Finding& finding : findings_) all.push_back(&finding);
  if (!all.empty()) {
    SumUp(all);
  } else if (audience_ == Audience::kStandardError) {
    Say({"check: no findings"});
  }
  by_process_.clear();
  const std::list<Finding> summed = std::exchange(findings_, {});
  return {summed.begin(), summed.end()};
}

}  // namespace trinity::emul
