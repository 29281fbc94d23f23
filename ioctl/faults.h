// The part of a device's vtable that injects faults. docs/faults.md gives its commands' errors.
#pragma once

#include <misc/trinity_emul_faults.h>

#include "ioctl/caller.h"

namespace trinity {

struct Client;

// What is to go wrong with the request that an ioctl submits.
enum class RunFault { kNone, kHang, kCorrupt };

class Faults {
 public:
  // Fails the ioctl, or lets it be served.
  using Verdict = std::function<void(const Result<RunFault>&)>;

  virtual ~Faults() = default;

  virtual bool Targets(uint32_t command) const = 0;

  // For a command that it targets. Calls `verdict` once, now or after a delay.
  virtual void Intercept(const Client&, uint32_t command, Verdict verdict) = 0;

  virtual Status AddRule(const Client&, trinity_emul_fault&) = 0;
  virtual Status ListRules(const Client&, trinity_emul_faults&) = 0;
  virtual Status ClearRules(const Client&, uint32_t& id) = 0;
};

}  // namespace trinity
