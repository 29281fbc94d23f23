// `triv2 run --nodes private`: the command gets a /dev of its own, with all that the machine's has
// and with stand-ins for the nodes.
#pragma once

#include <cerrno>
#include <cstdint>

#include "base/result.h"

namespace trinity::launcher {

inline constexpr int kNoPrivateDev = ENOTSUP;

// Moves this process into new namespaces with that /dev. After a failure the process may be halfway
// there, and the code is kNoPrivateDev.
Status EnterPrivateDev(uint32_t device_count);

}  // namespace trinity::launcher
