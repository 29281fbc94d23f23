// The integer arithmetic of quantized networks, with the roundings of TensorFlow Lite's reference
// kernels. Every function is defined for all values of its arguments, unless it says otherwise.
#pragma once

#include <algorithm>
#include <cstdint>

namespace trinity::model {

// The real number multiplier * 2^(shift - 31).
struct Scale {
  int32_t multiplier = 0;  // not negative
  int32_t shift = 0;       // -31 to 31
};

// a * b / 2^31, with ties rounded up.
constexpr int32_t HighProduct(int32_t a, int32_t b) {
  return static_cast<int32_t>((int64_t{a} * b + (int64_t{1} << 30)) >> 31);
}

// value / 2^bits, with ties rounded away from zero. `bits` is 0 to 62.
constexpr int32_t RoundingShift(int32_t value, int bits) {
  const int64_t half = (int64_t{1} << bits) >> 1;
  return static_cast<int32_t>(value < 0 ? -((half - value) >> bits) : (half + value) >> bits);
}

// value * 2^bits, limited to 32 bits. `bits` is 0 to 31.
constexpr int32_t SaturatingShift(int32_t value, int bits) {
  return static_cast<int32_t>(std::clamp<int64_t>(int64_t{value} << bits, INT32_MIN, INT32_MAX));
}

constexpr int32_t WrappingAdd(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} + b); }

constexpr int32_t WrappingMultiply(int32_t a, int32_t b) {
  return static_cast<int32_t>(int64_t{a} * b);
}

// value * scale. It rounds twice, as the reference does; a left shift wraps.
constexpr int32_t Rescale(int32_t value, Scale scale) {
  return RoundingShift(HighProduct(value << std::max(scale.shift, 0), scale.multiplier),
                       std::max(-scale.shift, 0));
}

}  // namespace trinity::model
