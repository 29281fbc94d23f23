// The operations on numbers of any width. model/instruction.h explains what all operations share.
// "Quantized" means uint8, int8 or int16. Integer arithmetic wraps unless it is said to be limited.
#pragma once

#include <array>
#include <limits>

#include "model/byte_operations.h"
#include "model/number_type.h"

namespace trinity::model {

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

struct WidePanelHeader {
  std::array<int64_t, kPanelChannels> bias;
  std::array<int32_t, kPanelChannels> multiplier;
  std::array<int8_t, kPanelChannels> shift;

  constexpr Scale ScaleOf(size_t lane) const {
    return {multiplier[lane] & INT32_MAX, std::clamp<int32_t>(shift[lane], -31, 31)};
  }
};

// A Convolution of any quantized input, whose panels have a WidePanelHeader. Both sets of channels
// are cut into `groups` equal parts, and an output channel reads its own part of the input alone.
// Panels run on from one group into the next. A depthwise convolution has a group for each input
// channel.
struct WideConvolution {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t input_channels = 1;
  uint32_t output_channels = 1;
  uint32_t groups = 1;
  WideCoding input;
  int32_t weight_zero_point = 0;
  Accumulator accumulator = Accumulator::k64Bits;
  WideEncoding output;

  constexpr uint64_t channels_per_tap() const { return input_channels / groups; }
  constexpr uint64_t depth() const { return channels_per_tap() * rows.taps * columns.taps; }
  constexpr uint64_t panels() const { return DivideRoundingUp(output_channels, kPanelChannels); }
  constexpr uint64_t panel_bytes() const {
    return sizeof(WidePanelHeader) + depth() * kPanelChannels;
  }
};

// Broadcasting: an input has `period` items, gives each of them `repeat` times in a row, and then
// starts again.
struct Spread {
  uint32_t period = 1;
  uint32_t repeat = 1;

  constexpr size_t Source(size_t position) const { return position / repeat % period; }
};

// Multiplies `batch` pairs of quantized matrices, [rows][depth] by [depth][columns], and finishes
// each sum as a convolution does. If `has_panels`, the weights are a WidePanelHeader for each 16
// columns, which takes the place of `scale`.
struct MatrixProduct {
  struct Input {
    Spread matrices;
    WideCoding coding;
    uint32_t transposed = 0;  // if 1, it is stored with its two axes swapped
  };
  uint32_t batch = 1;
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t columns = 1;
  Input first;
  Input second;
  uint32_t has_panels = 0;
  Scale scale;
  Accumulator accumulator = Accumulator::k32Bits;
  WideEncoding output;
};

// A Pool of int16.
struct WidePool {
  Pool::Kind kind = Pool::Kind::kMaximum;
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t channels = 1;
  WideEncoding output;
};

// Turns [outer][count][inner] into [outer][inner], taking the elements in order.
struct WideReduce {
  enum class Kind : uint32_t {
    // These take numbers of any type as they are stored, and give the same type.
    kSum,
    kMean,
    kProduct,
    kMaximum,
    kMinimum,
    // The position of the first extreme, as int32 or int64.
    kArgMax,
    kArgMin,
    // These decode quantized numbers, and encode the result.
    kScaledSum,      // RescaleSum
    kScaledProduct,  // RescaleWide after each multiplication, and once more at the end
  };
  Kind kind = Kind::kSum;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  WideCoding input;
  Scale scale;
  Accumulator accumulator = Accumulator::k32Bits;
  WideEncoding output;
};

// Replaces each number of [outer][count][inner] by the sum of its line up to there.
struct RunningSum {
  NumberType type = NumberType::kFloat32;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  uint32_t exclusive = 0;  // if 1, a sum leaves out its own number
  uint32_t backwards = 0;
};

// A bilinear Resize with the same weights: of int16 in 1024ths, or of float32.
struct WideResize {
  NumberType type = NumberType::kInt16;
  uint32_t batch = 1;
  uint32_t input_rows = 1;
  uint32_t input_columns = 1;
  uint32_t output_rows = 1;
  uint32_t output_columns = 1;
  uint32_t channels = 1;
};

// What becomes of a pair of elements.
enum class Pairing : uint32_t {
  // These give truth values.
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  // These give numbers.
  kAdd,
  kSubtract,
  kSquaredDifference,
  kMultiply,
  kPrelu,
  kDivide,
  // These are for PlainBinary alone.
  kMaximum,
  kMinimum,
  kFloorDivide,
  kFloorModulo,
  kPower,
  kExclusiveOr,  // of the bits
};

constexpr bool IsComparison(Pairing kind) { return kind <= Pairing::kGreaterOrEqual; }

// A Binary of any quantized numbers. A comparison rescales its inputs as an addition does.
struct QuantizedBinary {
  struct Input {
    Spread elements;
    WideCoding coding;
    Scale scale;
  };
  Pairing kind = Pairing::kAdd;
  uint32_t count = 1;
  Input first;
  Input second;
  uint32_t headroom = 0;
  Scale scale;
  WideEncoding output;
};

// Combines numbers as they are stored, and limits the result to [low, high]. Integer division
// rounds towards zero.
struct PlainBinary {
  Pairing kind = Pairing::kAdd;
  NumberType type = NumberType::kFloat32;
  uint32_t count = 1;
  Spread first;
  Spread second;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  constexpr NumberType output_type() const {
    return IsComparison(kind) ? NumberType::kUint8 : type;
  }
};

// A function of each float32.
struct PlainUnary {
  enum class Kind : uint32_t {
    kAbsolute,
    kNegate,
    kSign,
    kFloor,
    kCeiling,
    kRound,  // ties to even
    kSquareRoot,
    kReciprocalSquareRoot,
    kExponential,
    kLogarithm,
    kSine,
    kCosine,
    kLogistic,
    kTanh,
    kElu,
    kGelu,
    kApproximateGelu,
    kHardSwish,
  };
  Kind kind = Kind::kAbsolute;
  uint32_t count = 1;
};

// Encode(Rescale(Decode(input))) between integers of at most 32 bits. Numbers below zero have a
// scale of their own, and lose their sign first if `mirror` is 1.
struct Requantize {
  uint32_t count = 1;
  WideCoding input;
  Scale scale;
  Scale negative_scale = scale;
  uint32_t mirror = 0;
  WideEncoding output;
};

// Changes the type of each number.
struct Convert {
  enum class Kind : uint32_t {
    // Between any types. A float32 loses its fraction, and one that int32 cannot hold counts as
    // the lowest int32, or likewise for int64. A narrower integer keeps the low bits.
    kCast,
    kQuantize,    // as Quantize does, to any quantized type
    kDequantize,  // as Dequantize does
  };
  Kind kind = Kind::kCast;
  uint32_t count = 1;
  NumberType input = NumberType::kFloat32;
  NumberType output = NumberType::kFloat32;
  float scale = 1;
  int32_t zero_point = 0;
};

inline constexpr size_t kCurvePoints = 513;

// A function from int16 to int16.
struct Curve {
  enum class Kind : uint32_t {
    kTable,     // interpolates in the weights: the int16 results for -32768, -32640, ... 32768
    kLogistic,  // these two give 32768ths
    kTanh,
  };
  Kind kind = Kind::kTable;
  uint32_t count = 1;
  float input_scale = 1;
};

// A function of each row as a whole. It takes float32 to float32, or these quantized types:
//
//   kSoftmax     8 bits to 8 bits, in 256ths above the lowest value;
//                8 bits to int16, in 65536ths above the lowest value; int16 to int16, in 32768ths
//   kLogSoftmax  8 bits to the same type, in 16ths below the highest value
//   kUnitLength  8 bits to the same type, in 128ths from the middle value
struct Normalize {
  enum class Kind : uint32_t { kSoftmax, kLogSoftmax, kUnitLength };
  Kind kind = Kind::kSoftmax;
  uint32_t rows = 1;
  uint32_t depth = 1;
  WideCoding input;
  float input_scale = 1;
  float beta = 1;  // multiplies the input of kSoftmax
  NumberType output = NumberType::kInt16;
};

// Takes each element from the first input where its byte in the weights is not 0, and otherwise
// from the second. Here the weights are usually a computed tensor.
struct Choose {
  uint32_t count = 1;
  NumberType type = NumberType::kInt8;
  Spread first;
  Spread second;
  Spread condition;
};

// Copies runs of bytes from [batch][outer][sizes...][run] to [batch][outer][count][run]. The second
// input says which: it is [batch][count][rank] indices, of int16, int32 or int64.
struct IndexedCopy {
  uint32_t batch = 1;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t run = 1;
  NumberType index_type = NumberType::kInt32;
  uint32_t rank = 1;
  std::array<uint32_t, 8> sizes{1, 1, 1, 1, 1, 1, 1, 1};  // 1 from `rank` on

  constexpr uint64_t choices() const {
    uint64_t product = 1;
    for (const uint32_t size : sizes) product *= size;
    return product;
  }
};

// The int32 positions of the `count` highest numbers of each row, from the highest down. Of equal
// numbers the earlier comes first, and NaN is below all others.
struct TopPositions {
  NumberType type = NumberType::kInt8;
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t count = 1;
};

}  // namespace trinity::model
