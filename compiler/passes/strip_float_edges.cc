#include "compiler/operator.h"
#include "compiler/passes/passes.h"

namespace trinity::model {
namespace {

// The tensor that the model's QUANTIZE makes of a float input.
std::optional<Tensor> QuantizedTwin(const Graph& graph, int32_t input) {
  for (const Node& node : graph.nodes) {
    if (node.kind == OperatorKind::kQuantize && node.inputs[0] == input) {
      return graph.tensors[node.outputs[0]];
    }
  }
  return std::nullopt;
}

// The tensor that DEQUANTIZE makes a float output from, perhaps in another shape.
std::optional<int32_t> QuantizedSource(const Graph& graph, int32_t output) {
  const std::vector<const Node*> producers = graph.Producers();
  const Node* node = producers[output];
  while (node != nullptr && node->plan.kind == Plan::Kind::kReshape) {
    node = producers[node->inputs[0]];
  }
  if (node == nullptr || node->kind != OperatorKind::kDequantize) return std::nullopt;
  return node->inputs[0];
}

}  // namespace

Status StripFloatEdges(Graph& graph) {
  for (int32_t& input : graph.inputs) {
    if (graph.tensors[input].type != ElementType::kFloat32) continue;
    std::optional<Tensor> twin = QuantizedTwin(graph, input);
    if (!twin) continue;
    twin->name = graph.tensors[input].name;
    twin->signature_name = graph.tensors[input].signature_name;
    twin->meaning = graph.tensors[input].meaning;
    twin->source = Tensor::Source::kInput;
    graph.tensors[input].source = Tensor::Source::kComputed;
    // Fusing cancels this against the model's own QUANTIZE.
    Node node{.kind = OperatorKind::kDequantize, .inputs = {graph.Add(*twin)}, .outputs = {input}};
    node.plan = TRY(PlanNode(graph, node));
    input = node.inputs[0];
    graph.nodes.insert(graph.nodes.begin(), std::move(node));
  }
  for (int32_t& output : graph.outputs) {
    if (graph.tensors[output].type != ElementType::kFloat32) continue;
    const std::optional<int32_t> source = QuantizedSource(graph, output);
    if (!source) continue;
    Tensor twin = graph.tensors[*source];
    twin.source = Tensor::Source::kComputed;
    twin.name = graph.tensors[output].name;
    twin.signature_name = graph.tensors[output].signature_name;
    twin.meaning = graph.tensors[output].meaning;
    twin.shape = graph.tensors[output].shape;
    output = graph.Add(twin);
    graph.nodes.push_back({.kind = OperatorKind::kReshape,
                           .inputs = {*source},
                           .outputs = {output},
                           .plan = Reshaped(twin.shape)});
  }
  return {};
}

}  // namespace trinity::model
