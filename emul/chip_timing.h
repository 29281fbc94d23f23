#pragma once

#include <vector>

#include "profile/timing/device_timing.h"

namespace trinity::emul {

// What each device has done by the chip's clock. On the host's clock none has any requests.
using ChipTiming = std::vector<profile::DeviceTiming>;

}  // namespace trinity::emul
