// Tells AddressSanitizer and valgrind about device buffers, which they would take for plain mapped
// pages. Without those tools, none of this has an effect.
#pragma once

#include "base/bytes.h"

namespace trinity::host {

bool IsUnderValgrind();

// The application may use only the first `size` bytes of `pages`.
void AnnounceAllocation(MutableByteView pages, size_t size);

// Call it before those pages are unmapped.
void AnnounceRelease(MutableByteView pages);

}  // namespace trinity::host
