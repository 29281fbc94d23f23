// From a graph that the passes have finished with to a .tvn file.
#pragma once

#include <memory>

#include "compiler/compiler.h"
#include "compiler/graph.h"
#include "compiler/refusals.h"

namespace trinity::model {

// Fails at a fault of the whole model. Those of single nodes join `refusals`, and then it fails
// too.
Result<Translation> Lower(const std::shared_ptr<const Graph>& graph, const CompileOptions& options,
                          Refusals& refusals);

}  // namespace trinity::model
