// The requests of all devices between their submission and their end, with the bytes that they use.
//
// libnpu-engine declares each run when the application submits it, since the device would not see
// the buffers that the library copies from or to, nor a run that waits in the library. Its
// RUN_INPUT is then a second flight, which has only what the declared one lacks.
#pragma once

#include <list>

#include "emul/device/checks/fingerprints.h"
#include "emul/device/checks/ledger.h"

namespace trinity::emul {

struct Flight {
  struct Use {
    std::string label;
    // It may reach past its buffer. Without a buffer, `offset` is an address of the submitter's.
    Region region;
    bool is_written = false;
    bool is_input = false;
    bool is_size_checked = false;         // by an earlier call
    std::optional<uint64_t> fingerprint;  // set for as long as the bytes are watched
  };

  Event submission;
  uint32_t device;
  int32_t req_id;
  bool repeats = false;
  bool is_declared = false;
  bool outlasts_call = false;  // it is one of the library's non-blocking runs
  ModelStory model;
  std::vector<Use> uses;

  Step Tell() const;
};

class Flights {
 public:
  Flights(Timers& timers, Fingerprints& fingerprints, Ledger& ledger, Findings& findings)
      : timers_(timers), fingerprints_(fingerprints), ledger_(ledger), findings_(findings) {}

  // The flight ends with the result, which must go before the request's caller is answered.
  Cleanup Begin(Flight flight);

  // Reports the first non-blocking run that still needs the buffer.
  void CheckCleaning(const BufferStory& story);

 private:
  void LeaveOutDeclared(Flight& flight) const;
  void CheckBuffers(Flight& flight);
  void CheckBuffer(const Flight& flight, const Flight::Use& use, BufferStory& story);
  void CheckAgainst(Flight& flight, Flight& other);
  void Watch(Flight& flight);
  void LookForChanges(Flight& flight);
  void LookAgainSoon(Clock::duration delay);
  void Report(const Flight& flight, const Flight::Use& use, trinity_emul_finding_kind kind,
              std::string message, std::string advice, const Flight* other = nullptr);

  Timers& timers_;
  Fingerprints& fingerprints_;
  Ledger& ledger_;
  Findings& findings_;
  std::list<Flight> flights_;
  uint64_t num_ended_ = 0;
  Cleanup next_look_;
};

}  // namespace trinity::emul
