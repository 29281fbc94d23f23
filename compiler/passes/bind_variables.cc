#include <map>

#include "compiler/operator.h"
#include "compiler/passes/passes.h"

namespace trinity::model {

void BindVariables(Graph& graph) {
  std::map<std::pair<std::string_view, std::string_view>, int32_t> by_name;
  std::map<int32_t, int32_t> by_handle;
  const auto is_handle = [](const Node& node) {
    return node.kind == OperatorKind::kVarHandle && node.outputs.size() == 1;
  };
  for (Node& node : graph.nodes) {
    for (int32_t& input : node.inputs) {
      if (const auto bound = by_handle.find(input); bound != by_handle.end()) input = bound->second;
    }
    if (!is_handle(node)) continue;
    const auto [container, name] = Operator{graph, node}.options<VariableOptions>();
    const auto [entry, is_new] = by_name.try_emplace({container, name});
    if (is_new) {
      // Its first assignment gives it a type and a shape.
      entry->second = graph.Add({.number = graph.tensors[node.outputs[0]].number,
                                 .source = Tensor::Source::kState,
                                 .oddity = "a variable that nothing has given a value"});
    }
    by_handle[node.outputs[0]] = entry->second;
  }
  std::erase_if(graph.nodes, is_handle);
}

}  // namespace trinity::model
