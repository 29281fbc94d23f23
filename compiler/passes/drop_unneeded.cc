#include "compiler/passes/passes.h"

namespace trinity::model {

void DropUnneeded(Graph& graph) {
  // Any node that is given a variable may change it, for this run or the next.
  std::vector<std::vector<size_t>> writers(graph.tensors.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const int32_t output : graph.nodes[i].outputs) writers[output].push_back(i);
    for (const int32_t input : graph.nodes[i].inputs) {
      if (input >= 0 && graph.tensors[input].source == Tensor::Source::kState) {
        writers[input].push_back(i);
      }
    }
  }
  std::vector<bool> needed(graph.nodes.size());
  std::vector<int32_t> wanted = graph.outputs;
  wanted.insert(wanted.end(), graph.watched.begin(), graph.watched.end());
  while (!wanted.empty()) {
    const int32_t tensor = wanted.back();
    wanted.pop_back();
    if (tensor < 0) continue;
    for (const size_t writer : std::exchange(writers[tensor], {})) {
      if (needed[writer]) continue;
      needed[writer] = true;
      const std::vector<int32_t>& inputs = graph.nodes[writer].inputs;
      wanted.insert(wanted.end(), inputs.begin(), inputs.end());
    }
  }
  std::vector<Node> kept;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (needed[i]) kept.push_back(std::move(graph.nodes[i]));
  }
  graph.nodes = std::move(kept);
}

}  // namespace trinity::model
