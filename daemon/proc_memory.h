// Another process's memory through /proc, for containers that refuse process_vm_readv and
// process_vm_writev. Both fail with EFAULT where those would.
#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity {

Status ReadThroughProc(pid_t tid, uint64_t address, MutableByteView bytes);
Status WriteThroughProc(pid_t tid, uint64_t address, ByteView bytes);

}  // namespace trinity
