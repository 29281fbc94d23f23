// Functions that the reference computes in fixed point, for the compiler to make tables of. Each
// takes a decoded byte, and gives the value to encode.
#pragma once

#include <cstdint>

namespace trinity::model {

// x * relu6(x + 3) / 6.
int32_t ByteHardSwish(int32_t x, float input_scale, float output_scale);

// The reference fails the run on a negative input. Here that counts as 0, and gives the maximum.
int32_t ByteRsqrt(int32_t x, float input_scale, float output_scale);

}  // namespace trinity::model
