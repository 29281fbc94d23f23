// Reading and writing numbers whose type is known only at run time.
#pragma once

#include <cmath>
#include <limits>

#include "emul/sim/kernels.h"

namespace trinity::sim {

// Processors make different NaNs, so all of them are stored as one.
template <class Number>
Number Canonical(Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(value)) return std::numeric_limits<Number>::quiet_NaN();
  }
  return value;
}

// A cast that is defined for all values, as Convert::Kind::kCast describes.
template <class To, class From>
To Cast(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Whole = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Whole kLowest = std::numeric_limits<Whole>::lowest();
    return static_cast<To>(std::abs(value) < -static_cast<From>(kLowest) ? static_cast<Whole>(value)
                                                                         : kLowest);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
  }
}

template <class Number>
Number LoadNumber(model::NumberType type, const uint8_t* array, size_t index) {
  return model::WithNumberType(
      type, [&]<class Stored>(Stored) { return Cast<Number>(LoadAt<Stored>(array, index)); });
}

template <class Number>
void StoreNumber(model::NumberType type, uint8_t* array, size_t index, Number value) {
  model::WithNumberType(
      type, [&]<class Stored>(Stored) { StoreAt(array, index, Cast<Stored>(Canonical(value))); });
}

inline int32_t LoadDecoded(model::WideCoding coding, const uint8_t* array, size_t index) {
  return static_cast<int32_t>(LoadNumber<int64_t>(coding.type, array, index) - coding.zero_point);
}

inline void StoreEncoded(const model::WideEncoding& output, uint8_t* array, size_t index,
                         int32_t value) {
  StoreNumber(output.coding.type, array, index, output.Encode(value));
}

// `value` in whole steps of `scale`, with ties away from zero, for a quantized type to encode. NaN
// gives fewer steps than any such type holds.
inline int32_t StepsOf(float value, float scale) {
  const float steps = std::round(value / scale);
  return steps >= -65536 ? static_cast<int32_t>(std::min(steps, 65536.0F)) : -65536;
}

// Element-wise kernels work on this many numbers at a time, so that they look at types and kinds
// outside their loops.
inline constexpr size_t kBatchOfNumbers = 256;

template <class Number>
using Numbers = std::array<Number, kBatchOfNumbers>;

// Calls visit(batch) for the intervals that make up `count`.
template <class Visit>
void InBatches(size_t count, const Visit& visit) {
  for (size_t begin = 0; begin < count; begin += kBatchOfNumbers) {
    visit(Interval{begin, std::min(begin + kBatchOfNumbers, count)});
  }
}

// `Number` is int32_t, int64_t or float.
template <class Number>
void LoadNumbers(model::NumberType type, const uint8_t* array, model::Spread spread, Interval batch,
                 Numbers<Number>& numbers);

template <class Number>
void StoreNumbers(model::NumberType type, uint8_t* array, Interval batch,
                  const Numbers<Number>& numbers);

}  // namespace trinity::sim
