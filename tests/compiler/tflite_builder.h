// Small .tflite and .circle files, for the forms of model that no converter would write.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace trinity::test {

struct TfliteBuilder {
  enum Type : int8_t { kFloat32 = 0, kInt32 = 2, kUint8 = 3, kBool = 6, kInt16 = 7, kInt8 = 9 };

  struct Tensor {
    std::vector<int32_t> shape;
    Type type = kInt8;  // int8 has the scale 1 and the zero point 0
    std::string name;
    Bytes data;
    std::vector<float> scales;  // along the first axis
    std::vector<int64_t> zero_points;
    int8_t compression = 0;
  };

  struct Operator {
    std::string name;  // one that TensorFlow Lite lacks makes a custom operator
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
    uint8_t options_tag = 0;
    std::vector<int32_t> options;  // by id; those that are 0 are left out
  };

  // These return the new tensor's index.
  int32_t Add(Tensor tensor);
  int32_t Input(Tensor tensor);
  int32_t Integers(const std::vector<int32_t>& list);
  // Adds the operator with one output, whose stored shape is that of a scalar.
  int32_t Apply(Operator op, Type type = kInt8, const std::string& name = "");

  Bytes Encode() const;

  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  bool is_circle = false;
};

}  // namespace trinity::test
