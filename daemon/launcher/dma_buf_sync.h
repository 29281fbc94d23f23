// DMA_BUF_IOCTL_SYNC, with which correct code brackets its access to a buffer. Ours are memfds,
// which the kernel would refuse it on. They are always coherent, so we only check the argument as
// the kernel would.
#pragma once

#include "base/side_threads.h"
#include "daemon/launcher/listener.h"
#include "emul/emulator.h"

namespace trinity::launcher {

// Leaves the call to the kernel unless its descriptor is one of the emulator's buffers.
void ServeDmaBufSync(Trap trap, const emul::Emulator& emulator, SideThreads& threads);

}  // namespace trinity::launcher
