#pragma once

#include <array>
#include <string>

#include "base/bytes.h"

namespace trinity::emul {

// XXH3's 128 bits, the most significant byte first, as `xxh128sum` prints them.
using Digest = std::array<uint8_t, 16>;

Digest DigestOf(ByteView bytes);

std::string Hex(const Digest& digest);

}  // namespace trinity::emul
