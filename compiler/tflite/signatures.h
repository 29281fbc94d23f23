// What a file's signatures mean for the graph of one of them.
#pragma once

#include <schema_generated.h>

#include "compiler/graph.h"

namespace trinity::model::tflite {

// Each compiled model has a state of its own, so what one signature writes would never reach
// another. Fails if `graph`, which was read from `subgraph`, writes a variable that another reads.
Status RefuseSharedWrites(const schema::Model& model, uint32_t subgraph, const Graph& graph);

}  // namespace trinity::model::tflite
