// The file's tables are nearly those of a .tflite file, so that reader does the walk over them.
#include "compiler/circle/reader.h"

#include <schema_generated.h>

#include <vector>

#include "compiler/circle/rescales.h"
#include "compiler/tflite/reader.h"
#include "compiler/wording.h"

namespace trinity::model::circle {
namespace {

// ONE's own operators have negative codes, so the larger of the two fields would not do.
schema::Builtin SignedBuiltinOf(const schema::OperatorCode& code) {
  constexpr int8_t kIsInOtherField = 127;
  return schema::Builtin{code.short_code() != kIsInOtherField ? int32_t{code.short_code()}
                                                              : code.code()};
}

const char* OddityOf(const schema::Tensor& tensor) {
  constexpr schema::Type kUint4{-1};
  if (tensor.compression() != 0) return "compressed; export the model without compression";
  if (tensor.type() == schema::Type::INT4 || tensor.type() == kUint4) {
    return "quantized to 4 bits; quantize the float model to uint8 or int16 instead";
  }
  const schema::Quantization* quantization = tensor.quantization();
  if (tensor.type() < kUint4 || (quantization != nullptr && quantization->other_scheme() > 1)) {
    return "quantized in blocks; quantize the float model to uint8 or int16 instead";
  }
  return nullptr;
}

constexpr tflite::Dialect kDialect{".circle", 0, SignedBuiltinOf, OddityOf};

// ONE's quantizer does not check that a bias fits. On x86-64 one that does not becomes the lowest
// number of its type, whatever its sign was.
bool HasOverflowedBias(const Graph& graph, const Node& node) {
  using enum OperatorKind;
  if (node.kind != kConv2d && node.kind != kDepthwiseConv2d && node.kind != kFullyConnected &&
      node.kind != kTransposeConv) {
    return false;
  }
  const size_t input = node.kind == kTransposeConv ? 3 : 2;
  if (input >= node.inputs.size() || node.inputs[input] < 0) return false;
  const Tensor& bias = graph.tensors[node.inputs[input]];
  if (bias.type != ElementType::kInt32 && bias.type != ElementType::kInt64) return false;
  const int64_t lowest = bias.type == ElementType::kInt32 ? INT32_MIN : INT64_MIN;
  for (size_t i = 0; i < bias.data.size() / SizeOf(bias.type); ++i) {
    if (bias.integer(i) == lowest) return true;
  }
  return false;
}

void WarnOfOverflowedBiases(Graph& graph) {
  std::vector<uint32_t> layers;
  for (const Node& node : graph.nodes) {
    if (node.layer && HasOverflowedBias(graph, node)) layers.push_back(*node.layer);
  }
  if (layers.empty()) return;
  graph.warnings.push_back(fmt::format(
      "a bias of operator{} {} has overflowed to the lowest number of its type (-2^31 for int32), "
      "so that channel's results are unlike the float model's; quantize the layer to int16, or "
      "remove channels whose weights are nearly 0",
      layers.size() > 1 ? "s" : "", ShortList(layers)));
}

}  // namespace

bool HasMark(ByteView file) { return file.size() >= 8 && AsText(file).substr(4, 4) == "CIR0"; }

CompileResult<Graph> Read(ByteView file, std::string_view signature) {
  CompileResult<Graph> graph = tflite::Read(file, signature, kDialect);
  if (!graph) return graph;
  graph->quantizing_advice =
      "Quantize its weights and activations to uint8 or int16 with ONE: run one-quantize, or give "
      "onecc a section of that name, with sample inputs as input_data.";
  // A float input keeps the scale that calibration gave it, which no longer counts.
  for (Tensor& tensor : graph->tensors) {
    if (tensor.type == ElementType::kFloat32) tensor.scales = tensor.zero_points = {};
  }
  // ONE's window reaches the whole radius on both sides, unlike that of TensorFlow Lite's
  // reference.
  for (Node& node : graph->nodes) {
    if (auto* options = std::get_if<LocalResponseOptions>(&node.options)) ++options->beyond;
  }
  WarnOfOverflowedBiases(*graph);
  TRY(StateRescales(*graph));
  return graph;
}

}  // namespace trinity::model::circle
