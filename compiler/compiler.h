// Reads a quantized model into a graph, and turns a graph into a .tvn file for the open simulator.
// compiler/support.h asks about single nodes.
#pragma once

#include <npubinfmt.h>

#include <optional>
#include <string>
#include <vector>

#include "base/byte_stream.h"
#include "compiler/diagnostic.h"
#include "compiler/graph.h"
#include "model/layer_table.h"

namespace trinity::model {

// The most that a FlatBuffer can address.
inline constexpr uint64_t kMaxTfliteBytes = (uint64_t{1} << 31) - 2;

struct CompileOptions {
  std::string name;  // for the header
  // Makes int8, uint8 and float32 edges QASYMM8, and int16 ones QSYMM16, as on hardware models.
  // A float32 edge gives way to the quantized tensor behind it. Otherwise edges keep the source
  // model's bytes, and only quantized uint8 and int16 get those two types.
  bool qasymm8_edges = false;
  // Stores inputs and outputs in the TRIV2 layout of a device of `tops` (2 or 8), and not dense.
  bool triv2_layout = false;
  uint32_t tops = 8;
  // Keeps what every operator writes, in one more output after the model's own: a dense run of
  // UINT8 that Compiled::layers divides up.
  bool keep_layers = false;
  // One for each input, or none to take the file's.
  std::vector<std::vector<int64_t>> input_shapes;
  std::string signature;  // which graph of a file to read; empty for the first
  // The tensors to give in place of the model's outputs, by name or number.
  std::vector<std::string> outputs;
  std::vector<std::string> inputs;  // likewise, to take in place of its inputs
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
  std::vector<LayerOutput> layers;  // with keep_layers; in execution order
  std::vector<Diagnostic> warnings;
};

// The MACs that remain when a model ends early, and those of the whole model.
struct KeptMacs {
  uint64_t kept = 0;
  uint64_t all = 0;
};

// A compiled model whose file has yet to be written. It points into the source model's file.
struct Translation {
  ByteSource write_tvn;
  uint64_t tvn_bytes = 0;
  uint64_t weight_bytes = 0;
  size_t instructions = 0;
  LayerTable::BeyondChip beyond_chip;
  KeptMacs before_beyond_chip;
  std::vector<LayerOutput> layers;
  std::vector<Diagnostic> warnings;
};

// Whether `bytes` starts as a .tflite file does.
bool IsTflite(ByteView bytes);
// Whether it starts as a .tflite or a .circle file does.
bool IsSourceModel(ByteView bytes);

// Reads the graph of `signature`, or the file's first if that is empty. An operator that the
// compiler does not understand becomes a node of kind kUnknown. The graph points into `file`, which
// must be aligned to 8 bytes, as allocated memory is. Fails with EINVAL for a damaged file.
CompileResult<Graph> ReadGraph(ByteView file, std::string_view signature = {});

// Fails with EINVAL for options that do not suit the graph, and ENOTSUP for a model that cannot run
// here. That error has several lines, which name the operators at fault.
CompileResult<Translation> Translate(const Graph& graph, const CompileOptions& options);
// Reads the file, and translates its graph.
CompileResult<Translation> Translate(ByteView file, const CompileOptions& options);

Result<Compiled> WriteToMemory(Translation translation);

// Translates and writes to memory, for a caller that has no user to offer a remedy to.
Result<Compiled> Compile(const Graph& graph, const CompileOptions& options);
Result<Compiled> Compile(ByteView file, const CompileOptions& options);

// For the user: which layers the chip has no opcode for, if any, and how to leave them out.
std::optional<Diagnostic> DescribeBeyondChip(const LayerTable::BeyondChip& beyond, KeptMacs before);

}  // namespace trinity::model
