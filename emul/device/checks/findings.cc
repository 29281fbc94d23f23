#include "emul/device/checks/findings.h"

#include <csignal>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace trinity::emul {
namespace {

std::string FrameText(const Frame& frame) {
  const std::string place = frame.line != 0 ? fmt::format("{}:{}", frame.file, frame.line)
                                            : fmt::format("{}+{:#x}", frame.module, frame.offset);
  return frame.function.empty() ? place : fmt::format("{} ({})", frame.function, place);
}

// What lies outside `main` is the C library's.
void AddStack(const Stack& stack, std::string_view indent, std::vector<std::string>& lines) {
  for (const Frame& frame : stack) {
    lines.push_back(
        fmt::format("{}{} {}", indent, &frame == stack.data() ? "at" : "by", FrameText(frame)));
    if (frame.function == "main") break;
  }
}

}  // namespace

std::string NameOfThread(const Identity& who) {
  const std::string process = fmt::format("{}[{}]", who.name, who.pid);
  return who.tid == who.pid ? process : fmt::format("{} thread {}", process, who.tid);
}

bool HasEnded(pid_t pid) { return kill(pid, 0) != 0 && errno == ESRCH; }

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Step Event::Tell(std::string_view what) const {
  return {fmt::format("{} by {} in {} at {:.3f} s", what, call, NameOfThread(who), time.count()),
          stack};
}

void Findings::MoveToFault(Event& event, pid_t tid) const {
  // A process with ids of its own counts its threads differently.
  if (event.who.app_id != event.who.pid) return;
  event.who.tid = tid;
  Stack stack = debugger_ != nullptr ? debugger_->StackOfFault(event.who) : Stack();
  if (!stack.empty()) event.stack = std::move(stack);
}

void Findings::Add(const Event& event, Finding finding) {
  // A process that was stopped may not have had the chance to clean up.
  if (finding.kind == TRINITY_EMUL_LEAK && stopped_.contains(event.who.pid)) return;
  finding.who = event.who;
  finding.call = event.call;
  finding.stack = event.stack;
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

  if (debugger_ != nullptr) {
    finding.stack = debugger_->Describe(finding.stack);
    for (Step& step : finding.history) step.stack = debugger_->Describe(step.stack);
  }
  std::vector<std::string> lines{
      fmt::format("check: {} in {}, at {}", kind, NameOfThread(finding.who), finding.call),
      "    " + finding.message};
  // A leak's stack is that of the first step in its history.
  if (finding.kind != TRINITY_EMUL_LEAK) AddStack(finding.stack, "      ", lines);
  for (const Step& step : finding.history) {
    lines.push_back("    " + step.text);
    AddStack(step.stack, "      ", lines);
  }
  lines.push_back("    What to do: " + finding.advice);
  Say(lines);
  if (debugger_ != nullptr && finding.kind != TRINITY_EMUL_LEAK && debugger_->Stop(finding.who)) {
    stopped_.insert(finding.who.pid);
  }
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
  std::vector<std::string> lines{"check: " + Counted(findings.size(), "finding")};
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
