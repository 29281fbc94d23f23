// Tells of each finding once, counts its repeats, and sums them up.
#pragma once

#include <chrono>
#include <list>
#include <map>
#include <set>

#include "emul/finding.h"

namespace trinity::emul {

// "camera[812]", and after it the thread unless that is the first.
std::string NameOfThread(const Identity& who);

bool HasEnded(pid_t pid);

// "1 byte", "2 bytes".
std::string Counted(uint64_t count, std::string_view noun);

// Something that an application did, such as a call.
struct Event {
  Identity who;
  std::string call;
  std::chrono::duration<double> time;  // since the emulator started
  Stack stack;

  // "`what` by HWMEM_ALLOC in camera[812] at 0.004 s".
  Step Tell(std::string_view what) const;
};

class Findings {
 public:
  // More distinct ones than this in one process count as repeats of the first of their kind.
  static constexpr size_t kMaxPerProcess = 100;

  enum class Audience { kStandardError, kLog };

  Findings(Audience audience, std::vector<std::string> ignored_kinds)
      : audience_(audience), ignored_kinds_(std::move(ignored_kinds)) {}

  // It may be null, and otherwise must outlast this.
  void SetDebugger(Debugger* debugger) { debugger_ = debugger; }
  Debugger* debugger() const { return debugger_; }

  // `event` says who made the mistake, and where.
  void Add(const Event& event, Finding finding);

  // Makes `event` that of another thread of its process, which is waiting in a page fault.
  void MoveToFault(Event& event, pid_t tid) const;

  // A service never ends, so its log gets a summary for each process that has.
  void SumUpEndedProcesses();

  // Returns what it has summed up, in the order of discovery.
  std::vector<Finding> SumUpAll();

 private:
  void Say(const std::vector<std::string>& lines) const;
  void SumUp(const std::vector<const Finding*>& findings) const;

  const Audience audience_;
  const std::vector<std::string> ignored_kinds_;
  Debugger* debugger_ = nullptr;
  std::set<pid_t> stopped_;  // processes that a finding has stopped
  std::list<Finding> findings_;
  std::map<pid_t, std::vector<Finding*>> by_process_;
};

}  // namespace trinity::emul
