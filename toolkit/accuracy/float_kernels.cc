#include "toolkit/accuracy/float_kernels.h"

#include <algorithm>
#include <array>

#include "emul/sim/processor.h"

#define TRINITY_X86_TARGETS (HWY_AVX2)
#include "emul/sim/vector/targets.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "toolkit/accuracy/float_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trinity::toolkit::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, kFloatPanel / 2>;
using Vector = hn::Vec<Tag>;
constexpr size_t kLanes = hn::MaxLanes(Tag());

HWY_INLINE Vector Limit(Vector values, FloatLimits limits) {
  return hn::Min(hn::Max(values, hn::Set(Tag(), limits.low)), hn::Set(Tag(), limits.high));
}

// The sums of one pixel for two vectors of channels.
struct Sums {
  HWY_INLINE void Add(float value, Vector first_weights, Vector second_weights) {
    first = hn::Add(first, hn::Mul(hn::Set(Tag(), value), first_weights));
    second = hn::Add(second, hn::Mul(hn::Set(Tag(), value), second_weights));
  }

  HWY_INLINE void Store(FloatLimits limits, size_t count, float* output) const {
    std::array<float, 2 * kLanes> last;
    float* target = count < last.size() ? last.data() : output;
    hn::StoreU(Limit(first, limits), Tag(), target);
    hn::StoreU(Limit(second, limits), Tag(), target + kLanes);
    if (target != output) std::copy_n(target, count, output);
  }

  Vector first;
  Vector second;
};

void MultiplyTile(const FloatProduct& product, float* output) {
  static_assert(kFloatTile == 4);
  const auto [rows, depth, panels, biases, channels, limits, pixels, stride] = product;
  const size_t panel_size = rows.size() / kFloatTile * depth * kFloatPanel;
  for (size_t channel = 0; channel < channels; channel += 2 * kLanes) {
    const float* weights = panels + (channel / kFloatPanel * panel_size) + (channel % kFloatPanel);
    Sums a{hn::LoadU(Tag(), biases + channel), hn::LoadU(Tag(), biases + channel + kLanes)};
    Sums b = a;
    Sums c = a;
    Sums d = a;
    for (size_t row = 0; row < rows.size(); row += kFloatTile) {
      for (size_t k = 0; k < depth; ++k) {
        const Vector first = hn::LoadU(Tag(), weights + (k * kFloatPanel));
        const Vector second = hn::LoadU(Tag(), weights + (k * kFloatPanel) + kLanes);
        a.Add(rows[row][k], first, second);
        b.Add(rows[row + 1][k], first, second);
        c.Add(rows[row + 2][k], first, second);
        d.Add(rows[row + 3][k], first, second);
      }
      if (row + kFloatTile < rows.size()) weights += depth * kFloatPanel;
    }
    const size_t count = channels - channel;
    a.Store(limits, count, output + channel);
    if (pixels > 1) b.Store(limits, count, output + stride + channel);
    if (pixels > 2) c.Store(limits, count, output + (2 * stride) + channel);
    if (pixels > 3) d.Store(limits, count, output + (3 * stride) + channel);
  }
}

void MultiplyChannels(std::span<const float* const> rows, const float* weights,
                      std::span<const float> biases, FloatLimits limits, float* output) {
  const size_t channels = biases.size();
  size_t channel = 0;
  for (; channel + kLanes <= channels; channel += kLanes) {
    Vector sum = hn::LoadU(Tag(), &biases[channel]);
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      sum = hn::Add(sum, hn::Mul(hn::LoadU(Tag(), rows[tap] + channel),
                                 hn::LoadU(Tag(), weights + (tap * channels) + channel)));
    }
    hn::StoreU(Limit(sum, limits), Tag(), output + channel);
  }
  for (; channel < channels; ++channel) {
    float sum = biases[channel];
    for (size_t tap = 0; tap < rows.size(); ++tap) {
      sum += rows[tap][channel] * weights[(tap * channels) + channel];
    }
    output[channel] = std::clamp(sum, limits.low, limits.high);
  }
}

void RoundToSteps(const Rounding& rounding, std::span<float> values) {
  const Vector scale = hn::Set(Tag(), rounding.scale);
  size_t i = 0;
  for (; i + kLanes <= values.size(); i += kLanes) {
    const Vector steps = hn::Div(hn::LoadU(Tag(), &values[i]), scale);
    hn::StoreU(hn::Mul(hn::Round(Limit(steps, rounding.steps)), scale), Tag(), &values[i]);
  }
  for (; i < values.size(); ++i) {
    const auto [low, high] = rounding.steps;
    values[i] = std::nearbyint(std::clamp(values[i] / rounding.scale, low, high)) * rounding.scale;
  }
}

}  // namespace trinity::toolkit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trinity::toolkit {

// Highway's own dispatch would load its shared library; see processor.h.
#ifdef __x86_64__
#define TRINITY_FASTEST(function) \
  (sim::HasAvx2() ? N_AVX2::function : HWY_STATIC_DISPATCH(function))
#else
#define TRINITY_FASTEST(function) HWY_STATIC_DISPATCH(function)
#endif

void MultiplyTile(const FloatProduct& product, float* output) {
  TRINITY_FASTEST(MultiplyTile)(product, output);
}

void MultiplyChannels(std::span<const float* const> rows, const float* weights,
                      std::span<const float> biases, FloatLimits limits, float* output) {
  TRINITY_FASTEST(MultiplyChannels)(rows, weights, biases, limits, output);
}

void RoundToSteps(const Rounding& rounding, std::span<float> values) {
  TRINITY_FASTEST(RoundToSteps)(rounding, values);
}

}  // namespace trinity::toolkit
#endif
