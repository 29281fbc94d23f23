#include "compiler/operators/quantization.h"

#include <cmath>

namespace trinity::model {

Result<Limits> FusedActivation(Activation activation) {
  if (activation == Activation::kNone) return Limits{};
  if (activation == Activation::kRelu) return Limits{.low = 0};
  if (activation == Activation::kReluMinus1To1) return Limits{-1, 1};
  if (activation == Activation::kRelu6) return Limits{0, 6};
  return Fail(kNotKnown, "its fused activation is not one of the RELU family");
}

WideEncoding Limited(const Form& output, Limits limits) {
  const WideEncoding full{output.wide_coding()};
  const auto limit = [&](float real) {
    const float steps = std::clamp(std::round(real / output.scale), -65536.0F, 65536.0F);
    return full.Encode(static_cast<int32_t>(steps));
  };
  return {full.coding, limit(limits.low), limit(limits.high)};
}

Encoding ForBytes(const WideEncoding& encoding) {
  const auto [type, zero_point] = encoding.coding;
  return {{type == NumberType::kInt8 ? 1U : 0U, zero_point}, encoding.low, encoding.high};
}

}  // namespace trinity::model
