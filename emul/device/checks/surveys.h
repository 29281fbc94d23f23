// Gets one user's surveys from a worker of their own, which no run and no other user keeps waiting.
// They are remembered by the contents of the program and the header, since an application may
// rewrite those between runs.
#pragma once

#include <utility>

#include "base/timers.h"
#include "emul/device/checks/fingerprints.h"
#include "emul/runner.h"

namespace trinity::emul {

class Surveys {
 public:
  Surveys(Timers& timers, Runner& runner, Fingerprints& fingerprints)
      : timers_(timers), runner_(runner), fingerprints_(fingerprints) {}

  // Null if it has yet to be made.
  std::shared_ptr<const Survey> Find(const Run<Region>& run);

  // One at a time. Calls back later, also if that fails.
  void Make(Run<Region> run, std::function<void()> then);

  // Calls back now, if a survey is being made.
  void GiveUp();

 private:
  using Key = std::pair<std::optional<uint64_t>, std::optional<uint64_t>>;

  struct Pending {
    Run<Region> run;
    Key key;
    std::function<void()> then;
    Cleanup timer;
  };

  Key KeyOf(const Run<Region>& run);
  void Conclude(const Outcome& outcome);

  Timers& timers_;
  Runner& runner_;
  Fingerprints& fingerprints_;
  std::map<Key, std::shared_ptr<const Survey>> known_;
  std::optional<Pending> pending_;
};

}  // namespace trinity::emul
