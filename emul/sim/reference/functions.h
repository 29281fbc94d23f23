// Elementary functions in fixed point. Each takes the steps of TensorFlow Lite's reference kernels,
// since any other way to the same function would round differently. "Q26" is a number with 26
// fraction bits.
#pragma once

#include "model/fixed_point.h"

namespace trinity::sim {

// From Q26 to Q31. `x` is not positive.
int32_t Exponential(int32_t x);

// From Q19 to Q26. `x` is at least one.
int32_t Logarithm(uint64_t x);

// 1 / x is fraction * 2^(headroom - 62).
struct Reciprocal {
  int32_t fraction;
  int headroom;

  // `x` is not 0.
  explicit Reciprocal(uint32_t x);

  // What the reference's steps of Newton's method come to for 0, where they wrap.
  static Reciprocal OfZero() { return {-1515870788, 32}; }

 private:
  Reciprocal(int32_t its_fraction, int its_headroom)
      : fraction(its_fraction), headroom(its_headroom) {}
};

// 1 / sqrt(x), or nearly 1 if `x` is below 2.
model::Scale ReciprocalSquareRoot(int32_t x);

// These two are the LSTM's. They give Q15, and the first takes Q12.
int16_t Logistic(int16_t x);
int16_t Tanh(int16_t x, int fraction_bits);

}  // namespace trinity::sim
