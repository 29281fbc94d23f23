// Tells of each finding once, counts its repeats, and sums them up.
#pragma once

#include <list>
#include <map>

#include "emul/finding.h"

namespace trinity::emul {

// "camera[812]", and after it the thread unless that is the first.
std::string NameOfThread(const Identity& who);

bool HasEnded(pid_t pid);

class Findings {
 public:
  // More distinct ones than this in one process count as repeats of the first of their kind.
  static constexpr size_t kMaxPerProcess = 100;

  enum class Audience { kStandardError, kLog };

  Findings(Audience audience, std::vector<std::string> ignored_kinds)
      : audience_(audience), ignored_kinds_(std::move(ignored_kinds)) {}

  void Add(Finding finding);

  // A service never ends, so its log gets a summary for each process that has.
  void SumUpEndedProcesses();

  // Returns what it has summed up, in the order of discovery.
  std::vector<Finding> SumUpAll();

 private:
  void Say(const std::vector<std::string>& lines) const;
  void SumUp(const std::vector<const Finding*>& findings) const;

  const Audience audience_;
  const std::vector<std::string> ignored_kinds_;
  std::list<Finding> findings_;
  std::map<pid_t, std::vector<Finding*>> by_process_;
};

}  // namespace trinity::emul
