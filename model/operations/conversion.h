// Changes of type and of scale.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// From float32: Encode(input / scale), with ties away from zero. NaN gives the lowest value.
struct Quantize {
  uint32_t count = 1;
  float scale = 1;
  Encoding output;
};

inline void CheckFields(const Quantize& op, Rules& rules) {
  rules.Elements({op.count});
  rules.Check(op.scale);
  rules.Check(op.output);
}

inline Spans OperandSpans(const Quantize& op) { return {op.count * sizeof(float), 0, 0, op.count}; }

inline Workload WorkOf(const Quantize& op) { return Elementwise(op.count); }

// To float32: Decode(input) * scale.
struct Dequantize {
  uint32_t count = 1;
  float scale = 1;
  Coding input;
};

inline void CheckFields(const Dequantize& op, Rules& rules) {
  rules.Elements({op.count});
  rules.Check(op.scale);
  rules.Check(op.input);
}

inline Spans OperandSpans(const Dequantize& op) {
  return {op.count, 0, 0, op.count * sizeof(float)};
}

inline Workload WorkOf(const Dequantize& op) { return Elementwise(op.count); }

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

inline void CheckFields(const Requantize& op, Rules& rules) {
  rules.Elements({op.count});
  rules.Check(op.input, NumberType::kInt32);
  rules.Check(op.scale);
  rules.Check(op.negative_scale);
  rules.Flag(op.mirror);
  rules.Check(op.output, NumberType::kInt32);
}

inline Spans OperandSpans(const Requantize& op) {
  return OneForOne(op.count, op.input.type, op.output.coding.type);
}

inline Workload WorkOf(const Requantize& op) {
  return Elementwise(op.count, WidthOf(op.input.type));
}

// Changes the type of each number.
struct Convert {
  enum class Kind : uint32_t {
    // Between any types. A float32 loses its fraction, and one that int32 cannot hold counts as
    // the lowest int32, or likewise for int64. A narrower integer keeps the low bits.
    kCast,
    kQuantize,    // as Quantize does, to any quantized type
    kDequantize,  // as Dequantize does
    // From float32 to uint8, int16 or int32. A number that the type cannot hold gives the nearest
    // that it can. NaN gives the highest int32, and 0 in the other types.
    kSaturatingCast,
  };
  Kind kind = Kind::kCast;
  uint32_t count = 1;
  NumberType input = NumberType::kFloat32;
  NumberType output = NumberType::kFloat32;
  float scale = 1;
  int32_t zero_point = 0;
};

inline void CheckFields(const Convert& op, Rules& rules) {
  rules.Known(op.kind, Convert::Kind::kSaturatingCast);
  rules.Elements({op.count});
  rules.Check(op.input);
  rules.Check(op.output);
  if (op.kind == Convert::Kind::kCast) return;
  if (op.kind == Convert::Kind::kSaturatingCast) {
    using enum NumberType;
    return rules.Require(
        op.input == kFloat32 && (op.output == kUint8 || op.output == kInt16 || op.output == kInt32),
        "a saturating cast has types that it does not take");
  }
  const bool quantizes = op.kind == Convert::Kind::kQuantize;
  rules.Check(op.scale);
  rules.Check(WideCoding{quantizes ? op.output : op.input, op.zero_point}, NumberType::kInt16);
  rules.Require((quantizes ? op.input : op.output) == NumberType::kFloat32,
                "the real numbers are not float32");
}

inline Spans OperandSpans(const Convert& op) { return OneForOne(op.count, op.input, op.output); }

inline Workload WorkOf(const Convert& op) {
  return Elementwise(op.count, std::min(WidthOf(op.input), WidthOf(op.output)));
}

}  // namespace trinity::model
