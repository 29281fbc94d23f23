// The kinds of number that tensors hold, and how quantized ones of any width are coded.
#pragma once

#include <algorithm>
#include <cstdint>

namespace trinity::model {

// A truth value is a kUint8 of 0 or 1.
enum class NumberType : uint32_t { kUint8, kInt8, kInt16, kInt32, kInt64, kFloat32 };

// Calls visit with a zero of the C++ type that `type` stands for.
template <class Visit>
constexpr decltype(auto) WithNumberType(NumberType type, const Visit& visit) {
  if (type == NumberType::kUint8) return visit(uint8_t{});
  if (type == NumberType::kInt8) return visit(int8_t{});
  if (type == NumberType::kInt16) return visit(int16_t{});
  if (type == NumberType::kInt32) return visit(int32_t{});
  if (type == NumberType::kInt64) return visit(int64_t{});
  return visit(float{});
}

constexpr uint64_t WidthOf(NumberType type) {
  return WithNumberType(type, [](auto number) { return sizeof number; });
}

// A stored integer of at most 32 bits stands for itself less the zero point.
struct WideCoding {
  NumberType type = NumberType::kInt16;
  int32_t zero_point = 0;

  constexpr int32_t highest() const {
    if (type == NumberType::kUint8) return UINT8_MAX;
    if (type == NumberType::kInt8) return INT8_MAX;
    return type == NumberType::kInt16 ? INT16_MAX : INT32_MAX;
  }
  constexpr int32_t lowest() const { return type == NumberType::kUint8 ? 0 : -highest() - 1; }
};

// How a result is stored: the zero point is added, and the sum limited to [low, high].
struct WideEncoding {
  WideCoding coding;
  int32_t low = coding.lowest();
  int32_t high = coding.highest();

  constexpr int32_t Encode(int32_t value) const {
    return static_cast<int32_t>(std::clamp<int64_t>(int64_t{value} + coding.zero_point, low, high));
  }
};

}  // namespace trinity::model
