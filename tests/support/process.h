// Programs that a test runs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace trinity::test {

struct Outcome {
  int status;  // the exit status, or 128 plus the signal that ended it
  std::string out;
  std::string err;
};

// A running program, found on PATH, with no input and its output captured. Killed when destroyed.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  std::string OutputSoFar() const;
  std::string ErrorsSoFar() const;
  Outcome Wait();

 private:
  pid_t pid_ = 0;
  UniqueFd out_;
  UniqueFd err_;
};

Outcome Run(const std::vector<std::string>& command);

// Runs the built `triv2`.
Outcome Triv2(std::vector<std::string> arguments);

}  // namespace trinity::test
