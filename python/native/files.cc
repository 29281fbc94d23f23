// Models, inputs and labels, read by the same code as in `triv2 infer`.
#include <numeric>

#include "host/conversion.h"
#include "python/native/reply.h"
#include "toolkit/diagnostics.h"
#include "toolkit/input_file.h"
#include "toolkit/json_text.h"
#include "toolkit/labels_file.h"
#include "toolkit/model_file.h"

namespace trinity::python {
namespace {

using model::Side;
using model::TensorInfo;
using toolkit::Json;
using Edge = model::LayerTable::Edge;

std::string_view NumpyType(data_type type) {
  if (type == DATA_TYPE_SRNPU || type == DATA_TYPE_QASYMM8) return "uint8";
  return type == DATA_TYPE_QSYMM16 ? "int16" : model::TypeName(type);
}

// A file may lack the source's account of a tensor, and a damaged one may contradict its header.
Json DescribeTensor(const TensorInfo& tensor, std::span<const Edge> edges, size_t index) {
  Edge edge{.shape = {tensor.dims.begin(), tensor.dims.end()}};
  if (index < edges.size()) {
    const std::vector<uint32_t>& shape = edges[index].shape;
    const double elements = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
    if (elements == static_cast<double>(model::ElementCount(tensor))) edge = edges[index];
  }
  const bool quantized = host::IsInteger(tensor.type) && tensor.scale > 0;
  return {
      {"name", edge.name},
      {"shape", edge.shape},
      {"dtype", edge.is_bool && tensor.type == DATA_TYPE_UINT8 ? "bool" : NumpyType(tensor.type)},
      {"scale", quantized ? tensor.scale : 0},
      {"zero_point", quantized && tensor.type != DATA_TYPE_QSYMM16 ? tensor.zero_point : 0}};
}

Json DescribeLayer(const model::LayerOutput& layer) {
  return {{"name", layer.name},
          {"shape", layer.shape},
          {"dtype", layer.type_name},
          {"scale", layer.scale},
          {"zero_point", layer.zero_point},
          {"op_index", layer.operator_index},
          {"op_name", layer.operator_name},
          {"tensor", layer.tensor_index},
          {"offset", layer.offset},
          {"bytes", layer.bytes}};
}

// The keywords of `triv2.load`.
std::string AsKeyword(const model::Remedy& remedy) {
  switch (remedy.setting) {
    case model::Setting::kInputShapes:
      return "input_shapes=";
    case model::Setting::kSignature:
      return "signature=";
    case model::Setting::kOutputs:
      return "outputs=" + (remedy.values.empty() ? "" : Json(remedy.values).dump());
    case model::Setting::kEdgeTypes:
      break;  // Python has no choice of these
  }
  return "`triv2 compile`";
}

Result<Json> DescribeModel(const model::Compiled& compiled) {
  const model::Tvn tvn = TRY(model::ParseTvn(compiled.tvn));
  const auto edges = model::DecodeLayerTable(tvn.extended).value_or(model::LayerTable()).edges;
  Json facts{{"layers", Json::array()}, {"warnings", Json::array()}};
  for (const model::Diagnostic& warning : compiled.warnings) {
    facts["warnings"].push_back(toolkit::Worded(warning, AsKeyword));
  }
  for (size_t index = 0; const Side side : {Side::kInput, Side::kOutput}) {
    Json& tensors = facts[side == Side::kInput ? "inputs" : "outputs"] = Json::array();
    for (const TensorInfo& tensor : model::TensorsOf(tvn.meta, side)) {
      tensors.push_back(DescribeTensor(tensor, edges, index++));
    }
  }
  for (const auto& layer : compiled.layers) facts["layers"].push_back(DescribeLayer(layer));
  return facts;
}

}  // namespace

// Gives the model's description as JSON, a NUL, and the .tvn file. `input_shapes` is JSON too.
TRIV2_EXPORT Reply* triv2_compile(const char* path, const std::byte* file, size_t size,
                                  const char* input_shapes, const char* signature,
                                  const char* const* outputs, bool keep_layers) {
  return Answer([&]() -> Result<std::string> {
    model::CompileOptions options{.keep_layers = keep_layers};
    Json::parse(input_shapes).get_to(options.input_shapes);
    options.signature = signature;
    options.outputs = StringsOf(outputs);
    const auto compiled = toolkit::ToTvn(path, Bytes(file, file + size), options);
    if (!compiled)
      return Fail(EINVAL, "{}: {}", path, toolkit::Worded(compiled.error(), AsKeyword));
    return (toolkit::JsonText(TRY(DescribeModel(*compiled))) + '\0').append(AsText(compiled->tvn));
  });
}

// Gives any warning, a NUL, and the stored values. `black_and_white` may be null.
TRIV2_EXPORT Reply* triv2_read_input(const std::byte* tvn, size_t size, uint32_t index,
                                     const char* path, const double* black_and_white) {
  return Answer([&]() -> Result<std::string> {
    TensorInfo tensor = model::TensorsOf(TRY(model::ParseHeader({tvn, size})), Side::kInput)[index];
    std::optional<toolkit::PixelRange> range;
    if (black_and_white != nullptr) range = {black_and_white[0], black_and_white[1]};
    const toolkit::Input input = TRY(toolkit::ReadInput(path, tensor, range));
    tensor.layout = DATA_LAYOUT_NHWC;
    Bytes stored(model::DenseSize(tensor));
    TRY(host::Conversion::Create(tensor, input.format)).ToModel(input.bytes, stored);
    return (input.warning + '\0').append(AsText(stored));
  });
}

TRIV2_EXPORT Reply* triv2_read_labels(const char* path, size_t count) {
  return Answer([&]() -> Result<std::string> {
    const toolkit::ClassNames labels = TRY(TRY(toolkit::LabelsFile::Read(path)).Names(count));
    return toolkit::JsonText({{"names", labels.names}, {"warning", labels.warning}});
  });
}

TRIV2_EXPORT Reply* triv2_release() {
  return Answer([]() -> Result<std::string> { return TRINITY_RELEASE; });
}

}  // namespace trinity::python
