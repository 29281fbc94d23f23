// Operations on pairs of numbers of any width.
#include <bit>
#include <functional>

#include "emul/sim/reference/functions.h"
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

using model::Pairing;
using enum model::Pairing;

template <class Number>
bool Compare(Pairing kind, Number a, Number b) {
  if (kind == kEqual || kind == kNotEqual) return (a == b) == (kind == kEqual);
  if (kind == kLess) return a < b;
  if (kind == kLessOrEqual) return a <= b;
  return kind == kGreater ? a > b : a >= b;
}

int32_t ScaledQuotient(int32_t a, int32_t b, model::Scale scale) {
  if (b < 0) a = -a;
  const Reciprocal reciprocal = b != 0 ? Reciprocal(std::abs(b)) : Reciprocal::OfZero();
  // The reference counts the bits that twice a negative number leaves free.
  const int headroom =
      a < 0 ? std::countl_zero<uint32_t>(-2 * a - 1) : std::countl_zero<uint32_t>(a) - 1;
  const int32_t quotient = model::HighProduct(a << headroom, reciprocal.fraction);
  const int shift = scale.shift - (31 - reciprocal.headroom) - headroom;
  return Rescale(quotient, model::Scale{scale.multiplier, std::clamp(shift, -62, 31)});
}

int32_t CombineScaled(const model::QuantizedBinary& op, int32_t a, int32_t b) {
  using model::WrappingMultiply;
  if (op.kind == kDivide || op.kind == kUncheckedDivide) return ScaledQuotient(a, b, op.scale);
  if (op.kind == kPrelu && a >= 0) return Rescale(a, op.first.scale);
  if (op.kind == kPrelu || op.kind == kMultiply) return Rescale(WrappingMultiply(a, b), op.scale);
  a = Rescale(a << op.headroom, op.first.scale);
  b = Rescale(b << op.headroom, op.second.scale);
  if (IsComparison(op.kind)) return Compare(op.kind, a, b) ? 1 : 0;
  const int32_t sum = model::WrappingAdd(a, op.kind == kAdd ? b : WrappingMultiply(b, -1));
  return Rescale(op.kind == kSquaredDifference ? WrappingMultiply(sum, sum) : sum, op.scale);
}

// Calls use(function) with the function of two numbers that `kind` stands for.
template <class Use>
void WithFloatFunction(Pairing kind, const Use& use) {
  switch (kind) {
    case kAdd:
      return use(std::plus<float>());
    case kSubtract:
      return use(std::minus<float>());
    case kSquaredDifference:
      return use([](float a, float b) { return (a - b) * (a - b); });
    case kMultiply:
      return use(std::multiplies<float>());
    case kPrelu:
      return use([](float a, float b) { return a >= 0 ? a : a * b; });
    case kDivide:
      return use(std::divides<float>());
    case kMaximum:
      return use([](float a, float b) { return a > b ? a : b; });
    case kMinimum:
      return use([](float a, float b) { return a < b ? a : b; });
    case kFloorDivide:
      return use([](float a, float b) { return static_cast<float>(std::floor(double{a} / b)); });
    case kFloorModulo:
      return use([](float a, float b) {
        const float rest = std::fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
      });
    case kPower:
      return use([](float a, float b) { return std::pow(a, b); });
    default:
      return use([kind](float a, float b) { return Compare(kind, a, b) ? 1.0F : 0.0F; });
  }
}

uint64_t WrappingPower(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

// `b` is not 0.
uint64_t DivideIntegers(Pairing kind, int64_t a, int64_t b) {
  // Dividing the lowest number by -1 would trap.
  if (b == -1) return kind == kFloorModulo ? 0 : -static_cast<uint64_t>(a);
  const int64_t rest = a % b;
  const bool rounded_up = kind != kDivide && rest != 0 && (rest < 0) != (b < 0);
  if (kind == kFloorModulo) return rounded_up ? rest + b : rest;
  return rounded_up ? a / b - 1 : a / b;
}

uint64_t CombineIntegers(Pairing kind, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (kind) {
    case kAdd:
      return x + y;
    case kSubtract:
      return x - y;
    case kSquaredDifference:
      return (x - y) * (x - y);
    case kMultiply:
      return x * y;
    case kPrelu:
      return a >= 0 ? x : x * y;
    case kMaximum:
      return std::max(a, b);
    case kMinimum:
      return std::min(a, b);
    case kDivide:
    case kFloorDivide:
    case kFloorModulo:
      return DivideIntegers(kind, a, b);
    case kPower:
      return WrappingPower(x, y);
    case kExclusiveOr:
      return x ^ y;
    default:
      return Compare(kind, a, b) ? 1 : 0;
  }
}

void RunFloatPairs(const model::PlainBinary& op, const Operands& at) {
  Numbers<float> first{};
  Numbers<float> second{};
  InBatches(op.count, [&](Interval batch) {
    LoadNumbers(op.type, at.input, op.first, batch, first);
    LoadNumbers(op.type, at.second_input, op.second, batch, second);
    WithFloatFunction(op.kind, [&, low = op.low, high = op.high](auto function) {
      for (size_t i = 0; i < batch.size(); ++i) {
        first[i] = std::min(std::max(function(first[i], second[i]), low), high);
      }
    });
    StoreNumbers(op.output_type(), at.output, batch, first);
  });
}

int64_t IntegerLimit(float limit) { return limit >= 0x1p63F ? INT64_MAX : Cast<int64_t>(limit); }

Status RunIntegerPairs(const model::PlainBinary& op, const Operands& at) {
  const bool divides = op.kind == kDivide || op.kind == kFloorDivide || op.kind == kFloorModulo;
  const int64_t low = IntegerLimit(op.low);
  const int64_t high = IntegerLimit(op.high);
  Numbers<int64_t> first;
  Numbers<int64_t> second;
  const char* fault = nullptr;
  InBatches(op.count, [&](Interval batch) {
    LoadNumbers(op.type, at.input, op.first, batch, first);
    LoadNumbers(op.type, at.second_input, op.second, batch, second);
    for (size_t i = 0; i < batch.size() && fault == nullptr; ++i) {
      if (divides && second[i] == 0) {
        fault = "an integer is divided by zero";
      } else if (op.kind == kPower && second[i] < 0) {
        fault = "an integer is raised to a negative power";
      } else {
        const auto result = static_cast<int64_t>(CombineIntegers(op.kind, first[i], second[i]));
        first[i] = std::clamp(result, low, high);
      }
    }
    StoreNumbers(op.output_type(), at.output, batch, first);
  });
  if (fault != nullptr) return Fail(EDOM, "{}", fault);
  return {};
}

}  // namespace

Status Run(const model::QuantizedBinary& op, const Operands& at) {
  for (size_t i = 0; i < op.count; ++i) {
    const int32_t a = LoadDecoded(op.first.coding, at.input, op.first.elements.Source(i));
    const int32_t b = LoadDecoded(op.second.coding, at.second_input, op.second.elements.Source(i));
    if (op.kind == kDivide && b == 0) return Fail(EDOM, "a quantized number is divided by zero");
    StoreEncoded(op.output, at.output, i, CombineScaled(op, a, b));
  }
  return {};
}

Status Run(const model::PlainBinary& op, const Operands& at) {
  if (op.type != model::NumberType::kFloat32) return RunIntegerPairs(op, at);
  RunFloatPairs(op, at);
  return {};
}

}  // namespace trinity::sim::reference
