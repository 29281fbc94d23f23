// Views of plain structs and text as bytes, and the range check that goes with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace trinity {

using Bytes = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;
using MutableByteView = std::span<std::byte>;

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

template <Plain T>
ByteView BytesOf(const T& value) {
  return {reinterpret_cast<const std::byte*>(&value), sizeof(T)};
}

template <Plain T>
MutableByteView MutableBytesOf(T& value) {
  return {reinterpret_cast<std::byte*>(&value), sizeof(T)};
}

inline ByteView TextBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Reads a T at any alignment. The caller has checked that `bytes` is long enough.
template <Plain T>
T Load(ByteView bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

// Untrusted numbers may wrap when added, so this subtracts.
constexpr bool RangeFits(uint64_t offset, uint64_t length, uint64_t size) {
  return offset <= size && length <= size - offset;
}

constexpr uint64_t DivideRoundingUp(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t RoundUp(uint64_t value, uint64_t multiple) {
  return DivideRoundingUp(value, multiple) * multiple;
}

}  // namespace trinity
