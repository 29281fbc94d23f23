// The limits that TensorFlow Lite derives from the real numbers in a model.
#pragma once

#include "compiler/options.h"

namespace trinity::model {

// The real numbers that an activation lets through.
struct Limits {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// Fails for an activation that does more than limit its input.
Result<Limits> FusedActivation(Activation activation);

// The encoding of a quantized output, narrowed to these limits.
WideEncoding Limited(const Form& output, Limits limits);

// The same encoding, for the instructions that have 8 bits alone.
Encoding ForBytes(const WideEncoding& encoding);

}  // namespace trinity::model
