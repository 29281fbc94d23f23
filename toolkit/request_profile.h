#pragma once

#include "ioctl/device_node.h"
#include "profile/profile.h"

namespace trinity::toolkit {

// Reads the .rec file that the emulator holds for a request. Fails with ENOENT if there is none.
Result<profile::Profile> ProfileOfRequest(const DeviceNode& node, int32_t req_id);

}  // namespace trinity::toolkit
