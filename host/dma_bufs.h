// An application's buffer may be another driver's dma-buf, such as a camera's frame.
#pragma once

#include "base/cleanup.h"
#include "host/device_buffer.h"

namespace trinity::host {

// Video4Linux exports such buffers unless it is asked for O_RDWR.
bool IsReadOnlyDmaBuf(int fd);

// This process may touch the region's bytes only while the result lives. The result is empty unless
// they are in a dma-buf.
Result<Cleanup> BeginAccess(const Region& region, bool writes);

}  // namespace trinity::host
