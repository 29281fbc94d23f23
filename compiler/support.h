// Asks of each node of a graph whether it runs here, whether the chip has it, and if not, why.
#pragma once

#include <string>
#include <vector>

#include "compiler/compiler.h"

namespace trinity::model {

struct Support {
  bool is_supported = true;
  bool is_on_chip = true;  // it is supported, and all its instructions have published opcodes
  uint64_t macs = 0;       // the multiplications of its convolutions and matrix products
  std::string reason;      // why one of the two is false; safe to print
};

struct Survey {
  // One for each of Graph::layers. Where a layer has several nodes, they share the worst answer.
  std::vector<Support> layers;
  // The graph as the compiler sees it: each tensor has its shape, and the nodes whose results are
  // known before the run have given way to constants. Tensors keep their indices.
  Graph planned;

  // `node` must have a layer, as all have that were read or given to Graph::AddLayer.
  const Support& Of(const Node& node) const { return layers.at(node.layer.value()); }
};

// Each node is judged alone, as if something else did the work of those that are refused. Their
// outputs keep the shapes that the graph states. Of `options` only the input shapes count.
CompileResult<Survey> SurveyGraph(const Graph& graph, const CompileOptions& options = {});

}  // namespace trinity::model
