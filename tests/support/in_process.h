#pragma once

#include "ioctl/device_node.h"

namespace trinity::test {

// The devices of the current case, while it runs on the in-process transport.
inline DeviceSource* in_process_devices = nullptr;

}  // namespace trinity::test
