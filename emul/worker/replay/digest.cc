#include "emul/worker/replay/digest.h"

#include <fmt/ranges.h>
#include <xxhash.h>

#include <bit>

namespace trinity::emul {

Digest DigestOf(ByteView bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return std::bit_cast<Digest>(canonical);
}

std::string Hex(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

}  // namespace trinity::emul
