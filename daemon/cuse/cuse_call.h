// An ioctl that came through CUSE.
//
// In unrestricted mode the kernel copies nothing until we name the ranges in a retry, and then
// sends the request again. No state links the rounds, so each one looks at what it was given: the
// argument is fetched first, then the outputs are declared, and only the last round acts.
#pragma once

#include <fuse_lowlevel.h>

#include "daemon/cuse/side_threads.h"
#include "ioctl/dispatch.h"

namespace trinity::cuse {

struct IoctlRound {
  fuse_req_t request;
  uint32_t command;
  uint64_t address;
  ByteView input;       // what the last retry asked for
  size_t output_bytes;  // what the last retry declared
};

void ServeRound(const IoctlRound& round, std::shared_ptr<OpenFile> file, SideThreads& threads);

}  // namespace trinity::cuse
