// Functions from int16 to int16 as tables of 513 points, in the way of TensorFlow Lite.
#pragma once

#include <cmath>

#include "model/operations/functions.h"

namespace trinity::model {

using CurvePoints = std::array<int16_t, kCurvePoints>;

// The weights of a Curve of kind kTable. The arithmetic is in the type that `function` returns.
// It fuses multiplications where the reference's build does, since that moves a few points by one.
template <class Function>
CurvePoints CurveTable(const Function& function, float input_scale, int32_t input_zero_point,
                       float output_scale, int32_t output_zero_point) {
  using Real = decltype(function(0.0F));
  const auto real = [](float scale, int32_t steps) -> Real {
    return scale * static_cast<float>(steps);
  };
  const Real first = real(input_scale, INT16_MIN - input_zero_point);
  const Real last = real(input_scale, INT16_MAX - input_zero_point);
  const Real step = (last - first) / (kCurvePoints - 1);
  const Real lowest = real(output_scale, INT16_MIN - output_zero_point);
  Real range = real(output_scale, INT16_MAX - output_zero_point) - lowest;
  if constexpr (std::is_same_v<Real, float>) {
    range = std::fma(output_scale, static_cast<float>(INT16_MAX - output_zero_point), -lowest);
  }
  const Real gain = 65536 / range;
  // NaN gives the lowest value.
  const auto limited = [](Real value) {
    return static_cast<int16_t>(value >= INT16_MIN ? std::min<Real>(value, INT16_MAX) : INT16_MIN);
  };
  const auto place = [&](size_t i) { return std::fma(static_cast<Real>(i), step, first); };
  CurvePoints points{};
  for (size_t i = 0; i + 1 < kCurvePoints; ++i) {
    const Real x = place(i);
    const Real left = std::round(function(x) * gain);
    const Real middle = std::round(std::fma(function(place(i + 1)), gain, left) / 2);
    // A point moves by half of the error that a straight line makes in the middle.
    const Real error = middle - std::round(function(x + step / 2) * gain);
    points[i] = limited(std::isnan(error) ? left : left - std::round(error / 2));
  }
  points.back() = limited(std::round(function(last) * gain));
  return points;
}

// The slope between two points wraps at 16 bits, and so does the result.
constexpr int16_t OnCurve(const CurvePoints& points, int16_t x) {
  const int index = 256 + (x >> 7);
  const auto slope = static_cast<int16_t>(points[index + 1] - points[index]);
  return static_cast<int16_t>(points[index] + ((slope * (x & 127) + 64) >> 7));
}

}  // namespace trinity::model
