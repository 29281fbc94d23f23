#pragma once

#include "emul/worker/backend.h"

namespace trinity::emul {

// The fault `corrupt`: inverts every bit of the first output, which the model's header locates.
Status CorruptFirstOutput(const MappedRun& run);

}  // namespace trinity::emul
