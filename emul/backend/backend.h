// What runs a program, inside a worker process. docs/backends.md describes each kind.
#pragma once

#include <atomic>
#include <memory>
#include <variant>

#include "base/bytes.h"
#include "base/settings.h"
#include "emul/backend/memo.h"
#include "profile/profile.h"

namespace trinity::emul {

// The application shares all these bytes, and may change them at any time.
struct Task {
  MutableByteView program;
  MutableByteView metadata;           // may be empty
  MutableByteView extended_metadata;  // may be empty
  std::vector<MutableByteView> segments;
  uint32_t first_instruction = 0;
  std::string profile_path;  // of an empty file; empty if there is none
  profile::Machine machine;  // for the timing model
  Memo memo{};               // of the pause that this task resumes from
};

struct Paused {
  uint32_t next_instruction;
  Memo memo{};
};

struct Finished {
  profile::Profile profile;
  bool wrote_profile_file = false;
};

class Backend {
 public:
  using Ending = std::variant<Paused, Finished>;

  virtual ~Backend() = default;

  // Blocks. A back end that can do so stops between instructions once `pause` is set.
  virtual Result<Ending> Run(const Task& task, const std::atomic<bool>& pause) = 0;
};

std::unique_ptr<Backend> MakeSimBackend(const Settings& settings);
std::unique_ptr<Backend> MakeMrpsimBackend(const Settings& settings, uint32_t tops);
std::unique_ptr<Backend> MakeNullBackend();

}  // namespace trinity::emul
