// A compiled model's inputs and outputs.
#pragma once

#include <vector>

#include "model/layer_table.h"
#include "model/tvn.h"

namespace trinity::toolkit {

struct ModelEdge {
  model::TensorInfo tensor;
  // What the source model said of it. Where the file does not tell, this has only the tensor's
  // four axes.
  model::LayerTable::Edge source;
};

// `tvn` is the file, or as much of it as has the header and the extended metadata.
Result<std::vector<ModelEdge>> EdgesOf(ByteView tvn, model::Side side);

}  // namespace trinity::toolkit
