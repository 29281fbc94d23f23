#include "compiler/passes/choose_inputs.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "compiler/passes/passes.h"
#include "compiler/tensor_names.h"
#include "compiler/wording.h"

namespace trinity::model {
namespace {

Graph WithShapes(Graph graph) {
  for (const int32_t input : graph.inputs) graph.tensors[input].source = Tensor::Source::kInput;
  BindVariables(graph);
  Refusals ignored;
  WorkOutShapes(graph, ignored, AfterRefusal::kTrustStoredShapes);
  return graph;
}

}  // namespace

Status SetInputs(Graph& graph, const std::vector<std::string>& inputs) {
  const TensorNames names(graph);
  const Graph whole = WithShapes(graph);
  // The node that wrote a new input may have other outputs that are needed. It writes this instead.
  std::map<int32_t, int32_t> stand_ins;
  graph.inputs.clear();
  for (const std::string& name : inputs) {
    const int32_t input = TRY(names.Find(name));
    if (graph.tensors[input].source != Tensor::Source::kNone) {
      return Fail(EINVAL, "\"{}\" is a constant or a variable, and cannot be an input",
                  Printable(name));
    }
    if (stand_ins.contains(input)) {
      return Fail(EINVAL, "\"{}\" is among the inputs twice", Printable(name));
    }
    stand_ins[input] = graph.Add(graph.tensors[input]);
    graph.tensors[input].shape = whole.tensors[input].shape;
    graph.inputs.push_back(input);
  }
  const auto redirect = [&](std::vector<int32_t>& outputs) {
    for (int32_t& output : outputs) {
      if (stand_ins.contains(output)) output = stand_ins[output];
    }
  };
  for (Node& node : graph.nodes) redirect(node.outputs);
  for (Layer& layer : graph.layers) redirect(layer.outputs);
  return {};
}

Status CheckInputsSuffice(Graph graph, const std::vector<int32_t>& former) {
  BindVariables(graph);
  DropUnneeded(graph);
  std::set<int32_t> needed(graph.outputs.begin(), graph.outputs.end());
  for (const Node& node : graph.nodes) needed.insert(node.inputs.begin(), node.inputs.end());
  for (const int32_t input : graph.inputs) needed.erase(input);
  const TensorNames names(graph);
  std::vector<std::string> missing;
  for (const int32_t input : former) {
    if (needed.contains(input)) missing.push_back(names.NameOf(input));
  }
  if (missing.empty()) return {};
  return Fail(
      EINVAL,
      "the outputs also depend on the model's own input {}; add it to the inputs, or add the "
      "tensors through which it reaches them",
      ShortList(missing));
}

}  // namespace trinity::model
