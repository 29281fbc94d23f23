// The operations on 8-bit numbers. model/instruction.h explains what all operations share.
#pragma once

#include <array>

#include "base/bytes.h"
#include "model/fixed_point.h"

namespace trinity::model {

// No tensor has more elements.
inline constexpr uint64_t kMaxElements = INT32_MAX;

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

// A window's walk along one axis of a picture. Taps that fall outside the input are skipped.
struct Slide {
  uint32_t input = 1;
  uint32_t output = 1;
  uint32_t taps = 1;
  uint32_t stride = 1;
  uint32_t dilation = 1;
  uint32_t padding = 0;  // in front

  constexpr int64_t Source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  constexpr bool Inside(int64_t source) const { return source >= 0 && source < input; }
};

// A convolution's weights are one panel for each 16 output channels: this header, and then one row
// of 16 int8 weights for each [row tap][column tap][input channel]. So a vector of any width finds
// neighbouring channels side by side.
inline constexpr uint32_t kPanelChannels = 16;

struct PanelHeader {
  std::array<int32_t, kPanelChannels> bias;
  std::array<int32_t, kPanelChannels> multiplier;
  std::array<int8_t, kPanelChannels> shift;

  constexpr Scale ScaleOf(size_t lane) const {
    return {multiplier[lane] & INT32_MAX, std::clamp<int32_t>(shift[lane], -31, 31)};
  }
};

// Encode(Rescale(bias + the sum of Decode(input) * (weight - weight_zero_point))). The sum wraps.
struct Convolution {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t input_channels = 1;
  uint32_t output_channels = 1;
  uint32_t depthwise = 0;  // if 1, each channel reads its own input channel alone
  Coding input;
  int32_t weight_zero_point = 0;
  Encoding output;

  constexpr uint64_t channels_per_tap() const { return depthwise != 0 ? 1 : input_channels; }
  constexpr uint64_t depth() const { return channels_per_tap() * rows.taps * columns.taps; }
  constexpr uint64_t panels() const { return DivideRoundingUp(output_channels, kPanelChannels); }
  constexpr uint64_t panel_bytes() const { return sizeof(PanelHeader) + depth() * kPanelChannels; }
};

// The maximum or the mean (ties away from zero) of each window. Input and output share a coding,
// whose zero point is 0. Every window has a tap inside the input, and none is dilated.
struct Pool {
  enum class Kind : uint32_t { kMaximum, kAverage };
  Kind kind = Kind::kMaximum;
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t channels = 1;
  Encoding output;
};

// Turns [outer][count][inner] into [outer][inner].
struct Reduce {
  enum class Kind : uint32_t {
    kSum,      // Encode(Rescale(the sum of Decode(input))); the sum wraps
    kMaximum,  // the extreme byte, unchanged
    kMinimum,
    kArgMax,  // the position of the first extreme byte
    kArgMin,
  };
  Kind kind = Kind::kSum;
  uint32_t outer = 1;
  uint32_t count = 1;
  uint32_t inner = 1;
  uint32_t output_bytes = 1;  // of one element: 4 or 8 for a position, otherwise 1
  Coding input;
  Scale scale;
  Encoding output;
};

// Combines two inputs element by element; see Combine. An input starts again after its `period`.
struct Binary {
  enum class Kind : uint32_t {
    kAdd,
    kSubtract,
    kSquaredDifference,
    kMultiply,
    kPrelu,
    kMaximum,
    kMinimum,
  };
  struct Input {
    uint32_t period = 1;
    Coding coding;
    Scale scale;
  };
  Kind kind = Kind::kAdd;
  uint32_t count = 1;
  Input first;
  Input second;
  uint32_t headroom = 0;  // bits by which sums and differences first shift their inputs
  Scale scale;
  Encoding output;

  // Takes the decoded inputs, and gives the value to encode.
  constexpr int32_t Combine(int32_t a, int32_t b) const {
    if (kind == Kind::kMaximum) return std::max(a, b);
    if (kind == Kind::kMinimum) return std::min(a, b);
    if (kind == Kind::kPrelu && a >= 0) return Rescale(a, first.scale);
    if (kind == Kind::kPrelu || kind == Kind::kMultiply) return Rescale(a * b, scale);
    a = Rescale(a << headroom, first.scale);
    b = Rescale(b << headroom, second.scale);
    const int32_t sum = WrappingAdd(a, kind == Kind::kAdd ? b : WrappingMultiply(b, -1));
    return Rescale(kind == Kind::kSquaredDifference ? WrappingMultiply(sum, sum) : sum, scale);
  }
};

// Encode((Decode(first) * weight + Decode(second) * weight + bias) >> shift); the sum wraps. This
// is a cheaper form of an addition, for when the compiler can show that the results are the same.
struct WeightedSum {
  struct Input {
    uint32_t period = 1;
    Coding coding;
    int32_t weight = 0;
  };
  uint32_t count = 1;
  Input first;
  Input second;
  int32_t bias = 0;
  uint32_t shift = 0;
  Encoding output;

  constexpr int32_t Combine(int32_t a, int32_t b) const {
    return static_cast<int32_t>(int64_t{a} * first.weight + int64_t{b} * second.weight + bias) >>
           shift;
  }
};

// Replaces each byte by its entry among the 256 bytes of the weights.
struct Lookup {
  uint32_t count = 1;
};

// From float32: Encode(input / scale), with ties away from zero. NaN gives the lowest value.
struct Quantize {
  uint32_t count = 1;
  float scale = 1;
  Encoding output;
};

// To float32: Decode(input) * scale.
struct Dequantize {
  uint32_t count = 1;
  float scale = 1;
  Coding input;
};

// Softmax of each row, in 256ths above the output's lowest value. The weights are 256 int32: the
// exponentials, with 31 fraction bits, of the distances below a row's maximum.
struct Softmax {
  uint32_t rows = 1;
  uint32_t depth = 1;
  uint32_t input_is_signed = 0;
  uint32_t output_is_signed = 0;
};

// Where an output row or column of a Resize comes from. Numbers out of range count as the nearest
// in range.
struct ResizeTap {
  uint32_t first;
  uint32_t second;
  float fraction;  // of `second`, from -1 to 1

  constexpr ResizeTap Within(uint32_t size) const {
    return {std::min(first, size - 1), std::min(second, size - 1),
            fraction >= -1 ? std::min(fraction, 1.0F) : -1};
  }
  constexpr int32_t fraction_1024ths() const { return static_cast<int32_t>(fraction * 1024); }
};

// The weights are one ResizeTap for each output row, and then one for each output column.
struct Resize {
  enum class Kind : uint32_t {
    kNearest,     // takes the first taps
    kFixedPoint,  // bilinear, exact in 1024ths, with ties away from zero
    kFloat,       // bilinear in float32, for uint8 alone
  };
  Kind kind = Kind::kNearest;
  uint32_t batch = 1;
  uint32_t input_rows = 1;
  uint32_t input_columns = 1;
  uint32_t output_rows = 1;
  uint32_t output_columns = 1;
  uint32_t channels = 1;
  uint32_t is_signed = 0;
};

// Moves bytes, in nested loops with the last axis innermost. A source stride of 0 repeats, which
// also fills. A negative one walks backwards; the operand still starts at the lowest byte read.
struct Copy {
  struct Axis {
    uint32_t count = 1;
    int32_t source_stride = 0;
    uint32_t target_stride = 0;
  };
  std::array<Axis, 6> axes;
};

}  // namespace trinity::model
