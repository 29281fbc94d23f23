#pragma once

#include <algorithm>
#include <cmath>

#include "base/bytes.h"

namespace trinity::toolkit {

// From float16 to float32.
inline Bytes WidenHalves(ByteView halves) {
  Bytes floats(2 * halves.size());
  for (size_t i = 0; i < halves.size(); i += 2) {
    const auto bits = Load<uint16_t>(halves.subspan(i));
    const int exponent = (bits >> 10) & 0x1F;
    const auto fraction = static_cast<float>(bits & 0x3FF);
    float value = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 0x1F) value = fraction == 0 ? HUGE_VALF : NAN;
    std::ranges::copy(BytesOf(bits >> 15 != 0 ? -value : value), &floats[2 * i]);
  }
  return floats;
}

}  // namespace trinity::toolkit
