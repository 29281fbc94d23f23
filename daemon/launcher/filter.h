#pragma once

#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity::launcher {

// Makes this process and all its descendants stop at the driver's ioctls and, with `trap_paths`, at
// the calls in kPathCalls. Returns the listener that must answer them. Errors name the way forward.
Result<UniqueFd> InstallFilter(bool trap_paths);

}  // namespace trinity::launcher
