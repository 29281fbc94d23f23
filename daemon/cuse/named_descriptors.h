#pragma once

#include "daemon/cuse/link.h"
#include "daemon/foreign_thread.h"

namespace trinity::cuse {

struct TakenDescriptor {
  NamedDescriptor name;
  UniqueFd copy;  // none if there is an error
};

struct TakenDescriptors {
  std::vector<TakenDescriptor> named;
  // Copies of other kinds of file. Closing one can wait for its server, which may be hostile, or
  // us.
  std::vector<UniqueFd> foreign;
};

// Copies each writable memfd or dma-buf that the argument names, or that a segment table of it
// does.
TakenDescriptors TakeNamedDescriptors(ForeignThread& thread, const Ioctl& ioctl, ByteView argument);

}  // namespace trinity::cuse
