#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/channel.h"
#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// A forked process that has the filter, and waits for Proceed. It exits if this object is destroyed
// first.
struct Child {
  pid_t pid;
  Filter filter;
  Channel channel;

  void Proceed() const;
};

// In the child, `prepare` returns the filter, and `proceed` must not return. The caller has no
// other threads. Fails, leaving no child, if `prepare` does or if we may not read the child's
// memory.
Result<Child> ForkChild(const std::function<Result<Filter>()>& prepare,
                        const std::function<void()>& proceed);

inline constexpr int kCannotRunStatus = 126;

// Becomes `command`; or says why not, and exits with a shell's 127 or 126.
[[noreturn]] void Exec(const std::vector<std::string>& command);

}  // namespace trinity::launcher
