#include "toolkit/model_edges.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace trinity::toolkit {
namespace {

// A damaged file's table may contradict its header.
bool Describes(const model::LayerTable::Edge& source, const model::TensorInfo& tensor) {
  const double elements =
      std::accumulate(source.shape.begin(), source.shape.end(), 1.0, std::multiplies());
  return elements == static_cast<double>(model::ElementCount(tensor));
}

}  // namespace

Result<std::vector<ModelEdge>> EdgesOf(ByteView tvn, model::Side side) {
  const npubin_meta meta = TRY(model::ParseHeader(tvn));
  const ByteView rest = tvn.subspan(sizeof meta);
  const ByteView extended = rest.first(std::min<uint64_t>(rest.size(), model::ExtendedSize(meta)));
  auto sources = model::DecodeLayerTable(extended).value_or(model::LayerTable()).edges;
  std::vector<ModelEdge> edges;
  size_t index = side == model::Side::kInput ? 0 : meta.input_seg_num;
  for (const model::TensorInfo& tensor : model::TensorsOf(meta, side)) {
    ModelEdge& edge = edges.emplace_back(ModelEdge{tensor});
    edge.source.shape.assign(tensor.dims.begin(), tensor.dims.end());
    if (index < sources.size() && Describes(sources[index], tensor)) {
      edge.source = std::move(sources[index]);
    }
    ++index;
  }
  return edges;
}

}  // namespace trinity::toolkit
