#pragma once

#include "emul/backend/backend.h"

namespace trinity::emul {

// The fault `corrupt`: inverts every bit of the first output, which the model's header locates.
Status CorruptFirstOutput(const Task& task);

}  // namespace trinity::emul
