// The inner loops of the float baseline. Each result is summed in one order whatever the width of
// the vectors, and nothing is fused, so all hosts give the same figures.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

namespace trinity::toolkit {

// Weights are stored in panels of this many output channels, as [panel][tap][depth][channel].
inline constexpr size_t kFloatPanel = 16;
// A product works on this many pixels at once, so that each weight is loaded once for all of them.
inline constexpr size_t kFloatTile = 4;

struct FloatLimits {
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
};

struct FloatProduct {
  std::span<const float* const> rows;  // [tap][kFloatTile], each of `depth` numbers
  size_t depth;
  const float* panels;
  const float* biases;  // padded to whole panels
  size_t channels;
  FloatLimits limits;
  size_t pixels;  // how many of the tile's to store
  size_t output_stride;
};

void MultiplyTile(const FloatProduct& product, float* output);

// One pixel of a depthwise convolution. `rows` has one for each tap, and `weights` is
// [tap][channel].
void MultiplyChannels(std::span<const float* const> rows, const float* weights,
                      std::span<const float> biases, FloatLimits limits, float* output);

// What quantizing and dequantizing does to a number.
struct Rounding {
  float scale;
  FloatLimits steps;  // counted from the real zero
};

void RoundToSteps(const Rounding& rounding, std::span<float> values);

}  // namespace trinity::toolkit
