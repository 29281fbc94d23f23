// The requests of all devices between their submission and their end, with the bytes that they use.
#pragma once

#include <deque>
#include <list>

#include "emul/device/checks/fingerprints.h"
#include "emul/device/checks/ledger.h"

namespace trinity::emul {

struct Flight {
  struct Use {
    std::string_view label;  // a literal, or part of `survey`
    Region region;           // may reach past its buffer
    bool is_written = false;
    std::optional<uint64_t> fingerprint;  // set for as long as the bytes are watched
  };

  Deed submission;
  uint32_t device;
  int32_t req_id;
  bool is_blocking;
  ModelStory model;
  std::shared_ptr<const Survey> survey;
  std::vector<Use> uses;
};

class Flights {
 public:
  Flights(Timers& timers, Fingerprints& fingerprints, Ledger& ledger, Findings& findings)
      : timers_(timers), fingerprints_(fingerprints), ledger_(ledger), findings_(findings) {}

  // The flight ends with the result, which must go before the request's caller is answered.
  Cleanup Begin(Flight flight);

  // Whether a change to this request's bytes was found lately. True once for each.
  bool TakeRecentChange(pid_t pid, int32_t req_id);

 private:
  void CheckSizes(Flight& flight);
  void CheckAgainst(Flight& flight, Flight& other);
  void Watch(Flight& flight);
  void LookForChanges(Flight& flight);
  void LookAgainSoon(Clock::duration delay);
  Finding About(const Flight& flight, const Flight::Use& use, trinity_emul_finding_kind kind) const;

  Timers& timers_;
  Fingerprints& fingerprints_;
  Ledger& ledger_;
  Findings& findings_;
  std::list<Flight> flights_;
  uint64_t num_ended_ = 0;
  Cleanup next_look_;
  std::deque<std::pair<pid_t, int32_t>> recent_changes_;
};

}  // namespace trinity::emul
