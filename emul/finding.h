// A mistake of an application's that the checks have seen. docs/checks.md describes the kinds.
#pragma once

#include <misc/trinity_emul_checks.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ioctl/call.h"

namespace trinity::emul {

// In the order of trinity_emul_finding_kind.
inline constexpr std::array<std::string_view, 13> kFindingKinds{"use-after-free",
                                                                "double-free",
                                                                "changed-in-flight",
                                                                "shared-in-flight",
                                                                "short-buffer",
                                                                "duplicate-request-id",
                                                                "leak",
                                                                "early-read",
                                                                "failed-output-read",
                                                                "unwritten-input",
                                                                "overrun",
                                                                "ignored-output",
                                                                "saturated-input"};

struct Frame {
  std::string module;   // the path of a program or a library
  uint64_t offset = 0;  // an address inside the instruction, as that file counts them
  // These stay empty, and 0, where the module does not tell.
  std::string function;
  std::string file;
  int line = 0;
};

using Stack = std::vector<Frame>;  // innermost first

// Something that led up to a finding.
struct Step {
  std::string text;
  Stack stack;
};

struct Finding {
  trinity_emul_finding_kind kind;
  Identity who;
  std::string call;
  std::string subject;  // what tells it from others of its kind, process and call
  std::string message;
  Stack stack;
  std::vector<Step> history;
  std::string advice;
  uint64_t count = 1;
};

// What the checks can do to an application that has the emulator's own user, as under `triv2 run`.
// The service has none of this: it must not read a caller's memory or files for the checks.
class Debugger {
 public:
  virtual ~Debugger() = default;

  // Of the ioctl that the thread is waiting in. Empty if it is not known.
  virtual Stack StackOfCall(const Identity& who) = 0;

  // Of a thread of that process that is waiting in a page fault. Empty if it is not known.
  virtual Stack StackOfFault(const Identity& who) = 0;

  // Adds functions, files and lines.
  virtual Stack Describe(const Stack& stack) = 0;

  // Stops the thread at its finding, if the user has asked for that. Returns whether it did.
  virtual bool Stop(const Identity& who) = 0;
};

}  // namespace trinity::emul
