// Lets a model start at tensors inside it. ChooseEdges calls these.
#pragma once

#include <string>
#include <vector>

#include "compiler/graph.h"

namespace trinity::model {

// Makes the named tensors the graph's inputs, in the shapes that the whole model gives them. Fails
// with EINVAL for a name that cannot be an input.
Status SetInputs(Graph& graph, const std::vector<std::string>& inputs);

// Fails with EINVAL, naming them, if the outputs still depend on some of the `former` inputs.
Status CheckInputsSuffice(Graph graph, const std::vector<int32_t>& former);

}  // namespace trinity::model
