#pragma once

#include <functional>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity {

// Loads a .tvn onto device 0. The result runs it with only what no client can avoid: refilling the
// segment table, and the ioctl.
Result<std::function<Status()>> RawRun(ByteView file);

}  // namespace trinity
