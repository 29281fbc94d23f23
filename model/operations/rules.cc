#include "model/operations/rules.h"

#include <algorithm>
#include <cmath>

namespace trinity::model {

uint64_t Rules::Elements(std::initializer_list<uint64_t> dims) {
  uint64_t product = 1;
  for (const uint64_t dim : dims) {
    product *= std::min(dim, kMaxElements + 1);
    if (product == 0 || product > kMaxElements) {
      Require(false, "a tensor is empty, or has 2^31 elements or more");
      return 1;
    }
  }
  return product;
}

void Rules::Multiplications(uint64_t outputs, uint64_t depth) {
  constexpr uint64_t kMost = uint64_t{1} << 48;
  Require(outputs * depth <= kMost, "it has more than 2^48 multiplications");
}

void Rules::Check(const Coding& coding) {
  Flag(coding.is_signed);
  Require(coding.zero_point >= coding.lowest() && coding.zero_point <= coding.highest(),
          "a zero point is outside its type");
}

void Rules::Check(const Encoding& output) {
  Check(output.coding);
  Require(output.coding.lowest() <= output.low && output.low <= output.high &&
              output.high <= output.coding.highest(),
          "the output's limits are crossed, or outside its type");
}

void Rules::Check(Scale scale) {
  Require(scale.multiplier >= 0 && scale.shift >= -31 && scale.shift <= 31,
          "a multiplier is negative, or shifts by more than 31 bits");
}

void Rules::Check(float scale) {
  Require(std::isfinite(scale) && scale > 0, "a scale is not a positive number");
}

void Rules::Check(const WideCoding& coding, NumberType widest) {
  Check(coding.type);
  Require(coding.type <= widest, "an operand has a type that the operation does not take");
  Require(coding.zero_point >= coding.lowest() && coding.zero_point <= coding.highest(),
          "a zero point is outside its type");
}

void Rules::Check(const WideEncoding& output, NumberType widest) {
  Check(output.coding, widest);
  Require(output.coding.lowest() <= output.low && output.low <= output.high &&
              output.high <= output.coding.highest(),
          "the output's limits are crossed, or outside its type");
}

void Rules::Check(Spread spread, uint64_t count) {
  Require(Elements({spread.period, spread.repeat}) <= count, "a period exceeds the count");
}

Status Rules::Verdict() const {
  if (unknown_kind_) return Fail(ENOEXEC, "its kind is unknown to this release");
  if (fault_ != nullptr) return Fail(EINVAL, "{}", fault_);
  return {};
}

}  // namespace trinity::model
