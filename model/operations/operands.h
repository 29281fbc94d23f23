// What all operations say of their operands. "Quantized" means uint8, int8 or int16. Integer
// arithmetic wraps unless it is said to be limited.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/bytes.h"
#include "model/fixed_point.h"
#include "model/number_type.h"
#include "model/opcode.h"
#include "model/workload.h"

namespace trinity::model {

// No tensor has more elements.
inline constexpr uint64_t kMaxElements = INT32_MAX;

// The roles of operands, as indices. The output may not overlap the others.
enum Role : uint8_t { kInput, kSecondInput, kWeights, kOutput };
inline constexpr std::array kRoles{kInput, kSecondInput, kWeights, kOutput};

// The bytes from each operand's address to its end, or 0 if the operation has no such operand.
using Spans = std::array<uint64_t, kRoles.size()>;

inline Spans OneForOne(uint64_t count, NumberType input, NumberType output) {
  return {count * WidthOf(input), 0, 0, count * WidthOf(output)};
}

// The work on `count` numbers of `width` bytes, one at a time.
inline Workload Elementwise(uint32_t count, uint32_t width = 1) {
  const Shape shape{.channels = count};
  return {
      .kind = WorkKind::kElementwise, .input_shape = shape, .output_shape = shape, .passes = width};
}

// How bytes stand for numbers: the byte, as int8 or uint8, less the zero point.
struct Coding {
  uint32_t is_signed = 0;
  int32_t zero_point = 0;

  constexpr int32_t lowest() const { return is_signed != 0 ? -128 : 0; }
  constexpr int32_t highest() const { return lowest() + 255; }
  constexpr int32_t Raw(uint8_t byte) const {
    return is_signed != 0 ? static_cast<int8_t>(byte) : byte;
  }
  constexpr int32_t Decode(uint8_t byte) const { return Raw(byte) - zero_point; }
};

// How a result becomes a byte: the zero point is added, and the sum limited to [low, high].
struct Encoding {
  Coding coding;
  int32_t low = 0;
  int32_t high = 255;

  constexpr uint8_t Encode(int32_t value) const {
    return static_cast<uint8_t>(std::clamp<int64_t>(int64_t{value} + coding.zero_point, low, high));
  }
};

// Broadcasting: an input has `period` items, gives each of them `repeat` times in a row, and then
// starts again.
struct Spread {
  uint32_t period = 1;
  uint32_t repeat = 1;

  constexpr size_t Source(size_t position) const { return position / repeat % period; }
};

// How a sum of many terms is multiplied by a scale.
enum class Accumulator : uint32_t {
  k32Bits,    // Rescale of its low 32 bits
  k64Bits,    // RescaleWide
  kUnscaled,  // its low 32 bits as they are
};

constexpr int32_t RescaleSum(int64_t sum, Scale scale, Accumulator accumulator) {
  if (accumulator == Accumulator::k64Bits) return RescaleWide(sum, scale);
  const auto low_bits = static_cast<int32_t>(sum);
  return accumulator == Accumulator::k32Bits ? Rescale(low_bits, scale) : low_bits;
}

}  // namespace trinity::model
