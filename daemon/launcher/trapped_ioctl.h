#pragma once

#include "daemon/launcher/listener.h"
#include "ioctl/device.h"

namespace trinity::launcher {

// Passes an ioctl on one of our open files to the dispatch table.
void ServeIoctl(Trap trap, std::shared_ptr<OpenFile> file);

}  // namespace trinity::launcher
