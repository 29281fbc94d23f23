// The stand-ins (ioctl/stand_in.h) that `triv2 setup` puts in the machine's own /dev.
#pragma once

#include <cstdint>

#include "base/result.h"

namespace trinity {

inline constexpr const char* kFirstNodeLink = "/dev/triv2";

// Whether /dev has stand-ins for this many devices, and no other node.
bool HasStandIns(uint32_t count);

// Replaces any earlier ones, but never a real node. Where systemd runs, it makes them again at each
// boot.
Status MakeStandIns(uint32_t count);

// Succeeds, and needs no privilege, if there are none.
Status RemoveStandIns();

}  // namespace trinity
