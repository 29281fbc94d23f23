// Who allocates a run's outputs. One argument serves both conventions, and NNStreamer passes it
// uninitialised when it wants the library to allocate.
#pragma once

#include <typedef.h>

#include <span>

#include "base/result.h"

namespace trinity::host {

// Whether `outputs` describes the application's own buffers for tensors of these sizes. It does if
// it has the right count and usable memory, and is not what HandOut left there. The sizes that it
// gives may still be wrong. Fails with EINVAL if it could be either.
Result<bool> DescribesBuffers(const output_buffers& outputs, std::span<const uint64_t> sizes);

// For a structure that does not: whether it looks as if the application meant it to.
bool SeemsFilledIn(const output_buffers& outputs, std::span<const uint64_t> sizes);

// Gives allocated outputs to the application, and remembers them: on the next frame the same
// stack slot may still describe them, although they have been freed.
void HandOut(const output_buffers& allocated, output_buffers& target);

}  // namespace trinity::host
