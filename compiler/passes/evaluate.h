// Folds a node by running its own instructions, so a constant is what the device would compute.
#pragma once

#include "compiler/graph.h"

namespace trinity::model {

// The contents of the outputs of a planned node whose inputs are constant. It takes the memory that
// it needs off `budget_bytes`, and gives nothing if that is too little.
Result<std::optional<std::vector<Bytes>>> Evaluate(const Graph& graph, const Node& node,
                                                   uint64_t& budget_bytes);

}  // namespace trinity::model
