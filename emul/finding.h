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
inline constexpr std::array<std::string_view, 7> kFindingKinds{
    "use-after-free",       "double-free", "changed-in-flight", "shared-in-flight", "short-buffer",
    "duplicate-request-id", "leak"};

struct Finding {
  trinity_emul_finding_kind kind;
  Identity who;
  std::string call;
  std::string subject;  // what tells it from others of its kind, process and call
  std::string message;
  std::vector<std::string> history;
  std::string advice;
  uint64_t count = 1;
};

}  // namespace trinity::emul
