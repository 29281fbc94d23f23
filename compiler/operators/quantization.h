// The limits that TensorFlow Lite derives from the real numbers in a model.
#pragma once

#include "compiler/tensor.h"

namespace trinity::model {

// The real numbers that an activation lets through.
struct Limits {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// Takes the option that names a fused activation.
Result<Limits> FusedActivation(int8_t code);

// The encoding of a quantized output, narrowed to these limits.
WideEncoding Limited(const Form& output, Limits limits);

// The same encoding, for the instructions that have 8 bits alone.
Encoding ForBytes(const WideEncoding& encoding);

}  // namespace trinity::model
