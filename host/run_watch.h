// Declares a run to the checks for as long as the application must leave its buffers alone, and
// watches the application's side of its outputs.
#pragma once

#include <chrono>

#include "host/buffer_watch.h"
#include "host/run.h"

namespace trinity::host {

class RunWatch {
 public:
  // Null without checks.
  static std::shared_ptr<RunWatch> Begin(const Run& run, bool is_blocking);

  RunWatch(const Run& run, bool is_blocking);
  RunWatch(const RunWatch&) = delete;
  RunWatch& operator=(const RunWatch&) = delete;
  ~RunWatch() { Finish(/*has_failed=*/false); }

  // Before the application hears of it. A run that is dropped never gets here.
  void End(bool has_failed);

 private:
  void Finish(bool has_failed);

  SharedNode node_;  // null once the run has finished
  const int req_id_;
  std::chrono::steady_clock::time_point earliest_end_;
  std::vector<std::pair<std::shared_ptr<BufferWatch>, BufferWatch::Output>> outputs_;
};

}  // namespace trinity::host
