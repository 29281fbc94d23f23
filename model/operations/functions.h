// Functions of one element at a time.
#pragma once

#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// Replaces each byte by its entry among the 256 bytes of the weights.
struct Lookup {
  uint32_t count = 1;
};

inline void CheckFields(const Lookup& op, Rules& rules) { rules.Elements({op.count}); }

inline Spans OperandSpans(const Lookup& op) { return {op.count, 0, 256, op.count}; }

inline Workload WorkOf(const Lookup& op) { return Elementwise(op.count); }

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

inline void CheckFields(const PlainUnary& op, Rules& rules) {
  rules.Known(op.kind, PlainUnary::Kind::kHardSwish);
  rules.Elements({op.count});
}

inline Spans OperandSpans(const PlainUnary& op) {
  return OneForOne(op.count, NumberType::kFloat32, NumberType::kFloat32);
}

inline Workload WorkOf(const PlainUnary& op) { return Elementwise(op.count, sizeof(float)); }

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

inline void CheckFields(const Curve& op, Rules& rules) {
  rules.Known(op.kind, Curve::Kind::kTanh);
  rules.Elements({op.count});
  rules.Check(op.input_scale);
}

inline Spans OperandSpans(const Curve& op) {
  Spans spans = OneForOne(op.count, NumberType::kInt16, NumberType::kInt16);
  if (op.kind == Curve::Kind::kTable) spans[kWeights] = kCurvePoints * sizeof(int16_t);
  return spans;
}

inline Workload WorkOf(const Curve& op) { return Elementwise(op.count, sizeof(int16_t)); }

}  // namespace trinity::model
