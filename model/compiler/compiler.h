// Turns a quantized TensorFlow Lite model into a .tvn file for the open simulator.
#pragma once

#include <npubinfmt.h>

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace trinity::model {

// The most that a FlatBuffer can address.
inline constexpr uint64_t kMaxTfliteBytes = (uint64_t{1} << 31) - 2;

struct CompileOptions {
  std::string name;  // for the header
  // Makes int8, uint8 and float32 edges QASYMM8, as on hardware models. A float32 edge gives way
  // to the quantized tensor behind it. Otherwise edges keep the source model's types.
  bool qasymm8_edges = false;
  // Stores inputs and outputs in the TRIV2 layout of a device of `tops` (2 or 8), and not dense.
  bool triv2_layout = false;
  uint32_t tops = 8;
  // Keeps what every operator writes, in one more output after the model's own: a dense run of
  // UINT8 that Compiled::layers divides up.
  bool keep_layers = false;
};

// A tensor that an operator of the source model writes.
struct LayerOutput {
  uint32_t tensor_index;
  uint32_t operator_index;
  std::string name;           // the tensor's; the user's text, which may be empty or repeat
  std::string operator_name;  // such as CONV_2D
  data_type type;             // INT8, UINT8, INT32, INT64 or FLOAT32
  std::vector<uint32_t> shape;
  float scale;  // 0 if the tensor is not quantized
  int32_t zero_point;
  uint64_t offset;  // in the last output
  uint64_t bytes;
};

struct Compiled {
  Bytes tvn;
  std::vector<LayerOutput> layers;  // with keep_layers; in execution order
};

// Whether `bytes` starts as a .tflite file does.
bool IsTflite(ByteView bytes);

// Fails with EINVAL for a damaged file, and ENOTSUP for a model that cannot run here. That reason
// has several lines, which name the operators at fault and the remedy; it is safe to print.
Result<Compiled> Compile(ByteView tflite, const CompileOptions& options);

}  // namespace trinity::model
