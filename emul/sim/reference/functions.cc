#include "emul/sim/reference/functions.h"

#include <array>
#include <bit>
#include <cstdlib>

namespace trinity::sim {
namespace {

using model::HighProduct;
using model::RoundingShift;
using model::SaturatingShift;

// Arithmetic on numbers from -1 to just below 1, with 15 or 31 fraction bits.
template <int kBits>
struct Fractions {
  static constexpr auto kOne = static_cast<int32_t>((int64_t{1} << kBits) - 1);

  static constexpr int32_t Limited(int64_t value) {
    return static_cast<int32_t>(std::clamp<int64_t>(value, -int64_t{kOne} - 1, kOne));
  }
  static constexpr int32_t FromQ31(int32_t value) { return RoundingShift(value, 31 - kBits); }
  static constexpr int32_t Product(int32_t a, int32_t b) {
    return Limited((int64_t{a} * b + (int64_t{1} << (kBits - 1))) >> kBits);
  }

  // A polynomial gives the exponential of the last quarter, and each higher bit of x contributes a
  // constant factor.
  static int32_t Exponential(int32_t x, int fraction_bits) {
    constexpr int32_t kOneThird = FromQ31(715827883);
    constexpr int32_t kOfMinusAnEighth = FromQ31(1895147668);
    constexpr std::array kFactors{1672461947, 1302514674, 790015084, 290630308,
                                  39332535,   720401,     242};
    if (x == 0) return kOne;
    if (x < -(int64_t{32} << fraction_bits)) return 0;
    const int32_t quarter = 1 << (fraction_bits - 2);
    const int32_t rest = (x & (quarter - 1)) - quarter;
    const int32_t u = (rest << (kBits - fraction_bits)) + (1 << (kBits - 3));
    const int32_t square = Product(u, u);
    const int32_t higher = RoundingShift(Product(square, square), 2) + Product(square, u);
    const int32_t series = u + RoundingShift(Product(higher, kOneThird) + square, 1);
    int32_t result = Limited(int64_t{kOfMinusAnEighth} + Product(kOfMinusAnEighth, series));
    for (size_t bit = 0; bit < kFactors.size(); ++bit) {
      if (((rest - x) & (quarter << bit)) != 0) result = Product(result, FromQ31(kFactors[bit]));
    }
    return result;
  }

  // 2 / (1 + x) with two fraction bits fewer, by three steps of Newton's method.
  static int32_t TwoOverOnePlus(int32_t x) {
    constexpr int32_t k48Over17 = FromQ31(1515870810);
    constexpr int32_t k32Over17 = FromQ31(1010580540);
    const auto half = static_cast<int32_t>((int64_t{x} + kOne + 1) >> 1);
    int32_t estimate = k48Over17 + Product(half, -k32Over17);
    for (int step = 0; step < 3; ++step) {
      const int32_t error = (1 << (kBits - 2)) - Product(half, estimate);
      estimate += Limited(int64_t{Product(estimate, error)} * 4);
    }
    return estimate;
  }

  static int32_t OneOverOnePlus(int32_t x) { return Limited(int64_t{TwoOverOnePlus(x)} * 2); }
};

using Q15 = Fractions<15>;
using Q31 = Fractions<31>;

int SignBitsToSpare(int32_t positive) { return std::countl_zero<uint32_t>(positive) - 1; }

}  // namespace

int32_t Exponential(int32_t x) { return Q31::Exponential(x, 26); }

// Takes out a power of the square root of two, and uses a ratio of polynomials for the rest.
int32_t Logarithm(uint64_t x) {
  constexpr int32_t kLogOfTwo = 1488522236;
  constexpr int32_t kRootOfHalf = 1518500250;
  constexpr int32_t kFourthRootOfHalf = 1805811301;
  constexpr int32_t kQuarter = 1 << 23;  // exponents are Q25
  // TensorFlow Lite's reference kernel lacks this step, and overflows without it.
  const int excess = std::max(static_cast<int>(std::bit_width(x)) - 31, 0);
  const auto z = static_cast<int32_t>(x >> excess);
  const int spare = SignBitsToSpare(z);
  const int lowered_spare = SignBitsToSpare(HighProduct(z, kRootOfHalf));
  const int32_t r = std::min(SaturatingShift(HighProduct(z << spare, kRootOfHalf), 1),
                             SaturatingShift(z, lowered_spare));
  const int32_t exponent = (excess << 25) + std::max(((11 - spare) << 25) + kQuarter,
                                                     ((12 - lowered_spare) << 25) - kQuarter);

  const auto mean = static_cast<int32_t>((int64_t{r} + kFourthRootOfHalf + 1) / 2);
  const int32_t q = 2 * (r - kFourthRootOfHalf);
  const int32_t square = HighProduct(q, q);
  const int32_t numerator = HighProduct(q, r) + HighProduct(HighProduct(q, square), 117049297);
  const int32_t denominator_less_one =
      HighProduct(mean, 1057819769 + q + HighProduct(127690142, square)) +
      HighProduct(638450708, q);
  const int32_t rest =
      HighProduct(RoundingShift(numerator, 6), Q31::OneOverOnePlus(denominator_less_one));
  return SaturatingShift(HighProduct(exponent, kLogOfTwo) + rest, 1);
}

Reciprocal::Reciprocal(uint32_t x)
    : fraction(Q31::OneOverOnePlus(static_cast<int32_t>((x << std::countl_zero(x)) & INT32_MAX))),
      headroom(std::countl_zero(x)) {}

// Five steps of Newton's method in Q28, on a number that even shifts have brought near 1.
model::Scale ReciprocalSquareRoot(int32_t x) {
  if (x < 2) return {INT32_MAX, 0};
  const int pairs = SignBitsToSpare(x) / 2 - 1;
  const int32_t near_one = pairs < 0 ? x >> 2 : x << (2 * pairs);
  const int32_t half = RoundingShift(near_one >> 1, 1);
  int32_t estimate = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = SaturatingShift(HighProduct(HighProduct(estimate, estimate), estimate), 6);
    estimate = SaturatingShift(HighProduct(3 << 27, estimate) - HighProduct(half, cube), 3);
  }
  const int32_t multiplier = HighProduct(estimate, 1518500250);
  const int shift = pairs - 11;
  return {multiplier << std::max(shift, 0), std::min(shift, 0)};
}

int16_t Logistic(int16_t x) {
  if (x == 0) return 1 << 14;
  const int32_t above = Q15::OneOverOnePlus(Q15::Exponential(-std::abs(x), 12));
  return static_cast<int16_t>(x > 0 ? above : Q15::kOne - above);
}

int16_t Tanh(int16_t x, int fraction_bits) {
  if (x == 0) return 0;
  const int32_t ratio = Q15::TwoOverOnePlus(Q15::Exponential(-std::abs(x), fraction_bits - 1));
  const int32_t size = Q15::Limited(int64_t{ratio - (1 << 13)} * 4);
  return static_cast<int16_t>(x < 0 ? -size : size);
}

}  // namespace trinity::sim
