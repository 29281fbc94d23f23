#include "compiler/operators/byte_functions.h"

#include <cmath>

#include "emul/sim/reference/functions.h"

namespace trinity::model {

int32_t ByteHardSwish(int32_t x, float input_scale, float output_scale) {
  const auto times = [](int32_t value, Scale scale) {
    const int64_t multiplier =
        std::min<int64_t>((int64_t{scale.multiplier} + 0x8000) >> 16, INT16_MAX);
    return static_cast<int32_t>((value * multiplier + 0x4000) >> 15);
  };
  const auto saturate = [](int32_t value) { return std::clamp(value, INT16_MIN, INT16_MAX); };
  const Scale to_output = ScaleNear(input_scale / 128 / output_scale);
  const Scale to_gate = ScaleNear(input_scale / 128 / (3.0F / 32768));
  const int32_t fine = x * 128;
  const int32_t gate =
      to_gate.shift > 0
          ? saturate(2 * times(saturate(SaturatingShift(fine, to_gate.shift - 1)), to_gate))
          : RoundingShift(times(fine, to_gate), -to_gate.shift);
  const int32_t product = ((gate + 32768) >> 1) * times(fine, to_output) / 32768;
  return to_output.shift > 0 ? SaturatingShift(product, to_output.shift)
                             : RoundingShift(product, -to_output.shift);
}

int32_t ByteRsqrt(int32_t x, float input_scale, float output_scale) {
  if (x <= 0) return INT32_MAX;
  constexpr int kFractionBits = 20;
  const Scale root = sim::ReciprocalSquareRoot(x);
  const Scale scale = ScaleNear(1.0 / (std::sqrt(input_scale) * output_scale));
  return Rescale(Rescale(1, {root.multiplier, root.shift + kFractionBits}),
                 {scale.multiplier, scale.shift - kFractionBits});
}

}  // namespace trinity::model
