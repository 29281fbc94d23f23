// CUSE can answer with an integer, but cannot give its caller a descriptor. So the caller is made
// to create one: we stop it as it returns from the ioctl, have it call memfd_create, and let it go
// with that descriptor as the ioctl's result.
#pragma once

#include "daemon/foreign_thread.h"

namespace trinity::cuse {

struct HandOver {
  ForeignThread& caller;
  uint64_t zero_address;  // an empty name for the memfd, so that we write nothing to the caller
  // Called exactly once. False if the caller, being killed, has been answered already.
  std::function<bool(int code)> refuse_ioctl;
  BufferMaker make;
};

// Returns the descriptor's number in the caller. It waits for the caller, which may itself be
// waiting for another of our answers, so it needs a thread of its own, and that thread must then
// exit.
Result<int> HandOverBuffer(const HandOver& job);

}  // namespace trinity::cuse
