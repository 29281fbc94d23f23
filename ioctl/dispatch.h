// The dispatch table, which all transports use. A transport finds the command's description,
// fetches the argument as that says, and passes it to Dispatch.
#pragma once

#include "ioctl/device.h"
#include "ioctl/ioctls.h"

namespace trinity {

// Serves, answers and logs one ioctl. `argument` has BytesIn bytes, or says why they could not be
// read: EFAULT for a bad pointer. An unknown command fails with ENOTTY.
void Dispatch(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
              uint64_t address, Result<Bytes> argument);

}  // namespace trinity
