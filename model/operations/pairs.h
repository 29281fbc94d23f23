// Arithmetic and comparisons on two tensors, element by element.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "model/operations/rules.h"

namespace trinity::model {

// The rules that Binary and WeightedSum share.
template <class Op>
void CheckPair(const Op& op, Rules& rules) {
  rules.Elements({op.count});
  for (const auto& input : {op.first, op.second}) {
    rules.Require(input.period > 0 && input.period <= op.count,
                  "a period is 0, or exceeds the count");
    rules.Check(input.coding);
  }
  rules.Check(op.output);
}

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

inline void CheckFields(const Binary& op, Rules& rules) {
  rules.Known(op.kind, Binary::Kind::kMinimum);
  CheckPair(op, rules);
  for (const Scale scale : {op.first.scale, op.second.scale, op.scale}) rules.Check(scale);
  rules.Require(op.headroom <= 22, "the headroom exceeds 22 bits");
}

inline Spans OperandSpans(const Binary& op) {
  return {op.first.period, op.second.period, 0, op.count};
}

inline Workload WorkOf(const Binary& op) { return Elementwise(op.count); }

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

inline void CheckFields(const WeightedSum& op, Rules& rules) {
  CheckPair(op, rules);
  rules.Require(op.shift <= 31, "a shift exceeds 31 bits");
}

inline Spans OperandSpans(const WeightedSum& op) {
  return {op.first.period, op.second.period, 0, op.count};
}

inline Workload WorkOf(const WeightedSum& op) { return Elementwise(op.count); }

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
  // For QuantizedBinary alone: kDivide, except that a divisor of zero does not fail the run. It
  // counts as about -0.71 steps, which is what TensorFlow Lite's arithmetic makes of it.
  kUncheckedDivide,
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

inline void CheckFields(const QuantizedBinary& op, Rules& rules) {
  if (op.kind != Pairing::kUncheckedDivide) rules.Known(op.kind, Pairing::kDivide);
  for (const QuantizedBinary::Input& input : {op.first, op.second}) {
    rules.Check(input.elements, rules.Elements({op.count}));
    rules.Check(input.coding, NumberType::kInt16);
    rules.Check(input.scale);
  }
  rules.Require(op.headroom <= 22, "the headroom exceeds 22 bits");
  rules.Check(op.scale);
  rules.Check(op.output, NumberType::kInt16);
}

inline Spans OperandSpans(const QuantizedBinary& op) {
  return {op.first.elements.period * WidthOf(op.first.coding.type),
          op.second.elements.period * WidthOf(op.second.coding.type), 0,
          op.count * WidthOf(op.output.coding.type)};
}

inline Workload WorkOf(const QuantizedBinary& op) {
  return Elementwise(op.count, WidthOf(op.first.coding.type));
}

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

inline void CheckFields(const PlainBinary& op, Rules& rules) {
  rules.Known(op.kind, Pairing::kExclusiveOr);
  rules.Check(op.type);
  rules.Check(op.first, rules.Elements({op.count}));
  rules.Check(op.second, op.count);
  rules.Require(op.low <= op.high, "the output's limits are crossed");
  rules.Require(op.kind != Pairing::kExclusiveOr || op.type != NumberType::kFloat32,
                "an exclusive or takes integers only");
}

inline Spans OperandSpans(const PlainBinary& op) {
  return {op.first.period * WidthOf(op.type), op.second.period * WidthOf(op.type), 0,
          op.count * WidthOf(op.output_type())};
}

inline Workload WorkOf(const PlainBinary& op) { return Elementwise(op.count, WidthOf(op.type)); }

}  // namespace trinity::model
