// Circle files of one operator each, in which no two tensors share a scale.
#pragma once

#include <string>
#include <vector>

#include "tests/compiler/tflite_builder.h"

namespace trinity::test {

using FileTensor = TfliteBuilder::Tensor;
using Reals = std::vector<float>;

struct CircleCase {
  // A quantized input of the model, whose real numbers span low to high; or else a constant.
  struct Operand {
    std::vector<int32_t> shape;
    float low = -3;
    float high = 5;
    std::vector<int32_t> integers;  // the contents of a constant of int32
    bool is_condition = false;      // it is a constant of bool instead
  };

  std::string name;
  std::vector<Operand> operands;
  uint8_t options_tag = 0;
  std::vector<int32_t> options;
  // The real numbers that a quantized output can hold. Inputs may give results beyond them.
  float low = -2;
  float high = 3;
  size_t outputs = 1;
  // Of the last output, if that is not quantized.
  TfliteBuilder::Type plain_output = TfliteBuilder::kFloat32;

  // With kFloat32 it is the model that was quantized.
  TfliteBuilder File(TfliteBuilder::Type type) const;
};

// Every operator that computes on, picks or moves real numbers, and also has a form for float32.
std::vector<CircleCase> CircleCases();

// A tensor as ONE's quantizer makes it for that range.
FileTensor Calibrated(std::vector<int32_t> shape, TfliteBuilder::Type type, float low, float high);

// A list in the way that ONE stores a slope, a gamma or a beta by channel.
FileTensor InTheScales(TfliteBuilder::Type type, const Reals& values);

// These take a tensor of uint8 or int16. If it has several scales, they run along the first axis.
Reals Dequantized(const FileTensor& tensor, ByteView bytes);
Bytes Quantized(const FileTensor& tensor, const Reals& reals);
Bytes RandomContents(const FileTensor& tensor, float low, float high);

// The operator's first input is the model's, and the others are constants.
TfliteBuilder OneOperator(const FileTensor& input, TfliteBuilder::Operator op,
                          const std::vector<FileTensor>& constants, const FileTensor& output);

// A CONV_2D from 6 channels to 36, with a window of one pixel. Its tensors are the input, the
// weights and the output.
TfliteBuilder PointwiseByChannel(TfliteBuilder::Type type, int32_t groups);

}  // namespace trinity::test
