#pragma once

#include "emul/device/buffers.h"

namespace trinity::emul {

struct Segments {
  Region table;                 // as far as this request uses it
  std::vector<Region> regions;  // each reaches to the end of its buffer
  bool has_marker = false;      // some segment is to come from another kernel module
};

// Resolves the descriptors in a request's segment table. Like the driver, it overwrites each with a
// device address, even if a later one fails.
Result<Segments> ResolveSegments(Buffers& buffers, Call& call, const trinity_ioctl_input& input);

}  // namespace trinity::emul
