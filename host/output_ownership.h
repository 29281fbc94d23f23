// Who allocates a run's outputs. One argument serves both conventions, and NNStreamer passes it
// uninitialised when it wants the library to, so the answer is an inference from its contents.
#pragma once

#include <typedef.h>

#include <span>

#include "base/result.h"

namespace trinity::host {

enum class OutputOwner { kDetect, kCaller, kLibrary };

// Reads NE_OUTPUT_BUFFERS.
Result<OutputOwner> OutputOwnerSetting();

// Whether the application has filled in `outputs` for tensors of these sizes. Sizes that are wrong
// but believable count, so that they get an error and not other buffers.
bool DescribesBuffers(const output_buffers& outputs, std::span<const uint64_t> sizes);

// Gives allocated outputs to the application, and remembers them: on the next frame the same
// stack slot may still describe them, although they have been freed.
void HandOut(const output_buffers& allocated, output_buffers& target);

}  // namespace trinity::host
