// Takes what libnpu-engine tells the checks with EMUL_NOTE. A note is a caller's word, and so can
// affect only the findings of that caller's user.
#pragma once

#include "emul/device/checks/flights.h"

namespace trinity::emul {

class LibraryNotes {
 public:
  LibraryNotes(Buffers& buffers, Ledger& ledger, Flights& flights, Findings& findings)
      : buffers_(buffers), ledger_(ledger), flights_(flights), findings_(findings) {}

  // `event` is the note's call, without its stack.
  Status Take(uint32_t device, const Caller& caller, Event event, const trinity_emul_note& note);

  // Ends the declared runs of processes that have ended.
  void Sweep();

 private:
  struct Note {
    const trinity_emul_note& raw;
    uint32_t device;
    const Caller& caller;
    Event event;
    std::shared_ptr<const Buffer> buffer;  // null if it names none
    BufferStory* story = nullptr;
  };

  Status TakeBuffer(const Note& note);
  Status TakeModel(const Note& note);
  Status TakeRun(const Note& note);
  Status TakeFinding(Note& note);

  Buffers& buffers_;
  Ledger& ledger_;
  Flights& flights_;
  Findings& findings_;
  std::map<pid_t, std::map<int32_t, Cleanup>> runs_;  // by process, and then by request
};

}  // namespace trinity::emul
