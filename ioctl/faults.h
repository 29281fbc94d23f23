// The part of a device's vtable that changes its fault rules. docs/faults.md gives its commands'
// errors.
#pragma once

#include <misc/trinity_emul_faults.h>

#include "ioctl/call.h"

namespace trinity {

struct Caller;

// What is to go wrong with the request that an ioctl submits.
enum class RunFault { kNone, kHang, kCorrupt };

class Faults {
 public:
  virtual ~Faults() = default;

  virtual Status AddRule(const Caller&, trinity_emul_fault&) = 0;
  virtual Status ListRules(const Caller&, trinity_emul_faults&) = 0;
  virtual Status ClearRules(const Caller&, uint32_t& id) = 0;
};

}  // namespace trinity
