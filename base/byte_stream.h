// Bytes that are passed on in pieces, so that they never need to be in memory all at once.
#pragma once

#include <functional>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity {

// Takes the next piece.
using ByteSink = std::function<Status(ByteView piece)>;

// Gives all its pieces to `sink`, and stops at the first error.
using ByteSource = std::function<Status(const ByteSink& sink)>;

}  // namespace trinity
