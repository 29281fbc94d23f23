// Buffers that a driver has exported, such as a camera's frames.
#pragma once

#include <string>

#include "base/cleanup.h"
#include "base/result.h"

namespace trinity {

// Whether a descriptor of that process is one. Unlike fstatfs it asks no file system, so it cannot
// block.
bool IsDmaBuf(int fd, const std::string& process = "self");

// A mapping of one may be used only while the result lives. This waits for the devices that are
// still using the buffer, and makes the processor's caches agree with them.
Result<Cleanup> BeginCpuAccess(int dma_buf, bool writes);

}  // namespace trinity
