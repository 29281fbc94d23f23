// What a model's extended metadata says of its layers.
#pragma once

#include "compiler/graph.h"
#include "compiler/program_builder.h"
#include "model/layer_table.h"

namespace trinity::model {

// An operator that left no instruction counts as folded into the first one that reads its output,
// or failing that, into the one that made its input.
LayerTable MakeLayerTable(const Graph& graph, const LinkedProgram& program);

}  // namespace trinity::model
