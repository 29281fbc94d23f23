#pragma once

#include <fuse_lowlevel.h>

#include <future>
#include <mutex>

#include "daemon/foreign_thread.h"

namespace trinity::cuse {

// A request of the kernel's that waits for the device. It is all that we may touch: the kernel
// named its thread, and its own argument names the ranges.
class PendingCall {
 public:
  PendingCall(fuse_req_t request, const Ioctl& ioctl, uint64_t address, ByteView argument);

  // These answer the request, and are false if it has been answered already.
  bool Refuse(int code);
  bool Succeed(std::span<const iovec> outputs);

  bool WasInterrupted();

  const pid_t tid;
  const Ioctl ioctl;
  const uint64_t address;
  const UserRange payload;  // empty if the command has none

  bool has_verdict = false;               // the device may give only one
  std::optional<std::promise<int>> made;  // while a hand-over waits for the device

 private:
  std::mutex mutex_;
  fuse_req_t request_;
};

// The ranges that the kernel should copy back: the argument, and the payload if it fits.
std::vector<iovec> DeclaredOutputs(const Ioctl& ioctl, uint64_t address, ByteView argument);

// Gives the caller its outputs and answers it; `report` is told first how that went. The payload is
// in a memfd. It can wait for ever for the caller's memory.
struct Outputs {
  Bytes argument;
  UniqueFd payload;
  uint64_t payload_offset;
  uint64_t payload_size;
};
void Deliver(PendingCall& call, const Outputs& outputs,
             const std::function<void(const Status&)>& report);

}  // namespace trinity::cuse
