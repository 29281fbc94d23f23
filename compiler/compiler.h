// Turns a quantized TensorFlow Lite model into a .tvn file for the open simulator.
#pragma once

#include <npubinfmt.h>

#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "model/layer_table.h"

namespace trinity::model {

// The most that a FlatBuffer can address.
inline constexpr uint64_t kMaxTfliteBytes = (uint64_t{1} << 31) - 2;

struct CompileOptions {
  std::string name;  // for the header
  // Makes int8, uint8 and float32 edges QASYMM8, and int16 ones QSYMM16, as on hardware models.
  // A float32 edge gives way to the quantized tensor behind it. Otherwise edges keep the source
  // model's types.
  bool qasymm8_edges = false;
  // Stores inputs and outputs in the TRIV2 layout of a device of `tops` (2 or 8), and not dense.
  bool triv2_layout = false;
  uint32_t tops = 8;
  // Keeps what every operator writes, in one more output after the model's own: a dense run of
  // UINT8 that Compiled::layers divides up.
  bool keep_layers = false;
  // One for each input, or none to take the file's.
  std::vector<std::vector<int64_t>> input_shapes;
  std::string signature;  // empty for the file's first graph
  // The tensors to give in place of the model's outputs, by name or number.
  std::vector<std::string> outputs;
};

// A tensor that an operator of the source model writes.
struct LayerOutput {
  uint32_t tensor_index;
  uint32_t operator_index;
  std::string name;           // the tensor's; the user's text, which may be empty or repeat
  std::string operator_name;  // such as CONV_2D
  data_type type;
  std::string type_name;  // numpy's, which also tells bool from uint8
  std::vector<uint32_t> shape;
  float scale;  // 0 if the tensor is not quantized
  int32_t zero_point;
  uint64_t offset;  // in the last output
  uint64_t bytes;
};

struct Compiled {
  Bytes tvn;
  std::vector<LayerOutput> layers;    // with keep_layers; in execution order
  std::vector<std::string> warnings;  // safe to print
};

// A compiled model whose file has yet to be written. It points into the source model.
struct Translation {
  ByteSource write_tvn;
  uint64_t tvn_bytes = 0;
  uint64_t weight_bytes = 0;
  size_t instructions = 0;
  LayerTable::BeyondChip beyond_chip;
  std::vector<LayerOutput> layers;
  std::vector<std::string> warnings;
};

// Whether `bytes` starts as a .tflite file does.
bool IsTflite(ByteView bytes);
// Also true of other formats about which the compiler has something to say.
bool IsSourceModel(ByteView bytes);

// Fails with EINVAL for a damaged file or options that do not suit it, and ENOTSUP for a model that
// cannot run here. That reason has several lines, which name the operators at fault and the remedy.
// All reasons are safe to print.
Result<Translation> Translate(ByteView tflite, const CompileOptions& options);

// Translates, and writes the file to memory.
Result<Compiled> Compile(ByteView tflite, const CompileOptions& options);

// For the user: which layers the chip has no opcode for, and how to leave them out. It is empty if
// there are none, and otherwise whole lines that are safe to print.
std::string DescribeBeyondChip(const LayerTable::BeyondChip& beyond);

}  // namespace trinity::model
