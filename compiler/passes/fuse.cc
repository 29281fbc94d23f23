// A fusion lets a node read from further back. The nodes that it steps over stay, in case anything
// else needs them. No fusion changes a result.
#include <numeric>

#include "compiler/operator.h"
#include "compiler/passes/passes.h"

namespace trinity::model {
namespace {

using Producers = std::vector<const Node*>;

void ReplaceIfPlanned(const Graph& graph, Node fused, Node& node) {
  if (Result<Plan> plan = PlanNode(graph, fused)) {
    fused.plan = *std::move(plan);
    node = std::move(fused);
  }
}

void TakeBorder(const Graph& graph, const Producers& producers, Node& node) {
  const Node* pad = producers[node.inputs[0]];
  if (pad == nullptr || !pad->plan.adds_border) return;
  Node fused = node;
  fused.inputs[0] = pad->inputs[0];
  fused.border = *pad->plan.adds_border;
  ReplaceIfPlanned(graph, std::move(fused), node);
}

// The one input of a pointwise node that is more than a constant scalar.
std::optional<int32_t> VaryingInput(const Graph& graph, const Node& node) {
  if (node.plan.kind != Plan::Kind::kPointwise) return std::nullopt;
  std::optional<int32_t> varying;
  for (const int32_t input : node.inputs) {
    if (input < 0) continue;
    const Tensor& tensor = graph.tensors[input];
    if (tensor.is_constant() && Elements(tensor.shape) == 1) continue;
    if (varying && *varying != input) return std::nullopt;
    varying = input;
  }
  return varying;
}

// Pointwise nodes that lead from a quantized tensor, through floats alone, to a QUANTIZE.
struct FloatChain {
  int32_t start;
  std::vector<const Node*> nodes;
};

std::optional<FloatChain> ChainInto(const Graph& graph, const Producers& producers,
                                    const Node& quantize) {
  constexpr size_t kMostNodes = 12;
  std::vector<const Node*> nodes;
  for (const Node* node = &quantize; node != nullptr && nodes.size() < kMostNodes;) {
    nodes.insert(nodes.begin(), node);
    const std::optional<int32_t> input = VaryingInput(graph, *node);
    if (!input) break;
    if (node->kind == OperatorKind::kDequantize) return FloatChain{*input, std::move(nodes)};
    if (graph.tensors[*input].type != ElementType::kFloat32) break;
    node = producers[*input];
  }
  return std::nullopt;
}

// Folds a copy of the chain whose start is a constant of all 256 bytes.
std::optional<Bytes> Tabulate(const Graph& graph, const FloatChain& chain) {
  std::array<uint8_t, 256> bytes{};
  std::iota(bytes.begin(), bytes.end(), 0);
  Graph copy;
  Tensor start = graph.tensors[chain.start];
  start.source = Tensor::Source::kConstant;
  start.shape = {bytes.size()};
  start.data = BytesOf(bytes);
  int32_t latest = copy.Add(start);
  for (const Node* original : chain.nodes) {
    Node& node = copy.nodes.emplace_back(*original);
    for (int32_t& input : node.inputs) {
      if (input < 0) continue;
      input = graph.tensors[input].is_constant() ? copy.Add(graph.tensors[input]) : latest;
    }
    Tensor output = graph.tensors[node.outputs[0]];
    output.source = Tensor::Source::kNone;
    node.outputs[0] = latest = copy.Add(output);
  }
  Refusals ignored;
  WorkOutShapes(copy, ignored);
  const ByteView table = copy.tensors[latest].data;
  if (table.size() != bytes.size()) return std::nullopt;
  return Bytes(table.begin(), table.end());
}

void SkipFloats(const Graph& graph, const Producers& producers, Node& quantize) {
  const std::optional<FloatChain> chain = ChainInto(graph, producers, quantize);
  if (!chain || graph.tensors[chain->start].is_constant()) return;
  const Result<Form> from = graph.tensors[chain->start].Describe("");
  const Result<Form> to = graph.tensors[quantize.outputs[0]].Describe("");
  if (!from || !to) return;
  const bool only_converts = chain->nodes.size() == 2;
  if (only_converts && from->CodedLike(*to)) {
    quantize.plan = Reshaped(to->shape);
  } else if (from->has_8_bits() && to->has_8_bits()) {
    std::optional<Bytes> table = Tabulate(graph, *chain);
    if (!table) return;
    quantize.plan =
        OneInstruction(Plan::Kind::kGeneral, only_converts ? Opcode::kRescale : Opcode::kFunction,
                       Lookup{to->elements()}, to->shape, *std::move(table));
    // Listings should name the function, and not the conversion behind it.
    if (!only_converts) quantize.layer = chain->nodes[chain->nodes.size() - 2]->layer;
  } else {
    return;
  }
  quantize.inputs = {chain->start};
}

// A local response normalization converts its own numbers, and then has an opcode on the chip.
void TakeConversions(const Graph& graph, const Producers& producers, Node& quantize) {
  const Node* inner = producers[quantize.inputs[0]];
  if (inner == nullptr || inner->kind != OperatorKind::kLocalResponse || !inner->plan.emit) return;
  const Node* dequantize = producers[inner->inputs[0]];
  if (dequantize == nullptr || dequantize->kind != OperatorKind::kDequantize) return;
  Node fused = *inner;
  fused.inputs = dequantize->inputs;
  fused.outputs = quantize.outputs;
  ReplaceIfPlanned(graph, std::move(fused), quantize);
}

}  // namespace

void Fuse(Graph& graph) {
  const Producers producers = graph.Producers();
  for (Node& node : graph.nodes) {
    if (node.plan.takes_border) TakeBorder(graph, producers, node);
    if (node.kind != OperatorKind::kQuantize || !node.plan.emit) continue;
    SkipFloats(graph, producers, node);
    TakeConversions(graph, producers, node);
  }
}

}  // namespace trinity::model
