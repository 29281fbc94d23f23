#include "python/native/description.h"

#include "host/element_types.h"
#include "python/native/source.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_edges.h"

namespace trinity::python {
namespace {

using model::Side;
using toolkit::Json;

Json DescribeEdge(const toolkit::ModelEdge& edge) {
  const auto& [tensor, source] = edge;
  const data_type type =
      tensor.type == DATA_TYPE_SRNPU ? DATA_TYPE_UINT8 : host::PlainType(tensor.type);
  const bool quantized = host::IsInteger(type) && tensor.scale > 0;
  return {{"name", source.name},
          {"shape", source.shape},
          {"dtype", source.is_bool && type == DATA_TYPE_UINT8 ? "bool" : model::TypeName(type)},
          {"scale", quantized ? tensor.scale : 0},
          {"zero_point", quantized && tensor.type != DATA_TYPE_QSYMM16 ? tensor.zero_point : 0},
          {"labels", source.meaning.labels},
          {"labels_name_values", source.meaning.labels_name_values}};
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

}  // namespace

Result<Json> DescribeModel(const model::Compiled& compiled) {
  const npubin_meta meta = TRY(model::ParseHeader(compiled.tvn));
  const std::optional<uint32_t> state = model::StateSegment(meta);
  Json facts{{"segments", meta.segment_num},
             {"state_bytes", state ? meta.segment_size[*state] : 0},
             {"layers", Json::array()},
             {"warnings", Json::array()}};
  for (const model::Diagnostic& warning : compiled.warnings) {
    facts["warnings"].push_back(toolkit::Worded(warning, AsKeyword));
  }
  for (const Side side : {Side::kInput, Side::kOutput}) {
    Json& tensors = facts[side == Side::kInput ? "inputs" : "outputs"] = Json::array();
    const std::vector<toolkit::ModelEdge> edges = TRY(toolkit::EdgesOf(compiled.tvn, side));
    for (const toolkit::ModelEdge& edge : edges) tensors.push_back(DescribeEdge(edge));
  }
  for (const auto& layer : compiled.layers) facts["layers"].push_back(DescribeLayer(layer));
  return facts;
}

}  // namespace trinity::python
