#pragma once

#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// Makes this process and all its descendants stop at the driver's ioctls and, with `trap_paths`, at
// the calls of path_calls.h. Its listener must answer them. Errors name the cause.
Result<Filter> InstallFilter(bool trap_paths);

}  // namespace trinity::launcher
