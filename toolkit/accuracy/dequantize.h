#pragma once

#include "compiler/graph.h"

namespace trinity::toolkit {

// The same graph in floats, with its constants dequantized and aligned. Tensors keep their indices.
// An operator without a float form, such as an LSTM, stays quantized between two conversions.
model::Graph Dequantized(model::Graph graph);

}  // namespace trinity::toolkit
