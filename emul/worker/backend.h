// What runs a program, inside a worker process. docs/backends.md describes each kind.
#pragma once

#include <atomic>
#include <memory>
#include <variant>

#include "emul/run.h"
#include "emul/settings.h"

namespace trinity::emul {

// The application shares all these bytes, and may change them at any time.
using MappedRun = Run<MutableByteView>;

// If a back end returns the same object again, the profile is not sent to the device again.
using SharedProfile = std::shared_ptr<const profile::Profile>;

class Backend {
 public:
  using Ending = std::variant<Checkpoint, SharedProfile>;

  virtual ~Backend() = default;

  // Blocks. A back end that can do so stops between instructions once `pause` is set. Only one
  // with the trait `estimates_beforehand` is given runs that skip computing.
  virtual Result<Ending> Execute(const MappedRun& run, const std::atomic<bool>& pause) = 0;
};

// Is told a run's cycles before its first instruction.
using OnEstimate = std::function<void(int64_t cycles)>;

std::unique_ptr<Backend> MakeSimBackend(uint32_t num_threads, OnEstimate on_estimate = nullptr);
std::unique_ptr<Backend> MakeNullBackend();

// At each run, `profile_path` names an empty file for mRPsim to fill in.
std::unique_ptr<Backend> MakeMrpsimBackend(const Settings& settings, uint32_t tops,
                                           const char* profile_path);

}  // namespace trinity::emul
