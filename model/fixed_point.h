// The integer arithmetic of quantized networks, with the roundings of TensorFlow Lite's reference
// kernels. Every function is defined for all values of its arguments, unless it says otherwise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace trinity::model {

// The real number multiplier * 2^(shift - 31).
struct Scale {
  int32_t multiplier = 0;  // not negative
  int32_t shift = 0;       // -31 to 31
};

// The nearest Scale to a factor that is not negative.
inline Scale ScaleNear(double factor) {
  // Beyond this the reference itself overflows. The comparison also catches NaN.
  if (!(std::abs(factor) < 0x1p30)) return {INT32_MAX, 30};
  int shift = 0;
  int64_t multiplier = std::llround(std::frexp(factor, &shift) * 0x1p31);
  if (multiplier == int64_t{1} << 31) {
    multiplier /= 2;
    ++shift;
  }
  return shift < -31 ? Scale{} : Scale{static_cast<int32_t>(multiplier), shift};
}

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

// A scale cut down to a multiplier of 15 bits, so that it can multiply a sum of 48.
struct ShortScale {
  int32_t multiplier;
  int32_t right_shift;  // 1 to 46

  explicit constexpr ShortScale(Scale scale)
      : multiplier(std::min((scale.multiplier >> 15) + 1, UINT16_MAX) >> 1),
        right_shift(std::max(15 - scale.shift, 1)) {}
};

// value * scale for 64-bit sums. It rounds once, with ties up, and wraps.
constexpr int32_t RescaleWide(int64_t value, Scale scale) {
  const ShortScale factor(scale);
  const uint64_t half = uint64_t{1} << (factor.right_shift - 1);
  const uint64_t product = static_cast<uint64_t>(value) * factor.multiplier + half;
  return static_cast<int32_t>(static_cast<int64_t>(product) >> factor.right_shift);
}

}  // namespace trinity::model
