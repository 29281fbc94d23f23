#include "compiler/describe_layers.h"

#include <fmt/ranges.h>

#include <map>
#include <ranges>
#include <set>

#include "compiler/compiler.h"
#include "compiler/cut.h"
#include "compiler/edges.h"
#include "compiler/wording.h"

namespace trinity::model {
namespace {

std::string LayerName(const Graph& graph, uint32_t index) {
  const Layer& layer = graph.layers[index];
  std::string_view name = layer.outputs.empty() ? "" : graph.tensors[layer.outputs[0]].name;
  name = name.substr(0, name.find('\0'));
  return name.empty() ? fmt::format("{}_{}", layer.operator_name, index) : std::string(name);
}

LayerTable::BeyondChip LayersBeyondChip(const Graph& graph, const LinkedProgram& program) {
  std::set<uint32_t> layers;
  for (size_t i = 0; i < program.instructions.size(); ++i) {
    const std::optional<uint32_t> layer = program.layers[i];
    if (layer && !IsPublished(program.instructions[i].opcode)) layers.insert(*layer);
  }
  LayerTable::BeyondChip beyond;
  if (layers.empty()) return beyond;
  for (const uint32_t id : layers) beyond.operators.push_back({id, graph.layers[id].operator_name});
  beyond.outputs = fmt::format("{}", fmt::join(CutBefore(graph, layers).outputs, ","));
  return beyond;
}

// None unless the model only rearranges the float input before it quantizes it.
std::optional<LayerTable::Quantizer> FirstQuantizer(const Graph& graph, int32_t input) {
  if (graph.tensors[input].type != ElementType::kFloat32) return std::nullopt;
  std::set<int32_t> copies{input};
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || !copies.contains(node.inputs[0])) continue;
    const Tensor& output = graph.tensors[node.outputs.empty() ? input : node.outputs[0]];
    if (node.kind == OperatorKind::kQuantize) {
      return {
          {DataTypeOf(output.type), output.scale(0), static_cast<int32_t>(output.zero_point(0))}};
    }
    if (node.kind == OperatorKind::kTranspose || node.plan.kind == Plan::Kind::kReshape) {
      copies.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return std::nullopt;
}

std::vector<LayerTable::Edge> EdgesOf(const Graph& graph) {
  std::vector<LayerTable::Edge> edges;
  for (const auto* side : {&graph.inputs, &graph.outputs}) {
    for (const int32_t index : *side) {
      const Tensor& tensor = graph.tensors[index];
      const std::string_view name =
          tensor.signature_name.empty() ? tensor.name : tensor.signature_name;
      edges.push_back({std::string(name.substr(0, name.find('\0'))),
                       {tensor.shape.begin(), tensor.shape.end()},
                       tensor.type == ElementType::kBool});
      LayerTable::Meaning& meaning = edges.back().meaning;
      if (tensor.meaning) meaning = *tensor.meaning;
      if (side == &graph.inputs) meaning.quantizer = FirstQuantizer(graph, index);
    }
  }
  return edges;
}

}  // namespace

LayerTable MakeLayerTable(const Graph& graph, const LinkedProgram& program) {
  LayerTable table;
  const auto count = static_cast<uint32_t>(graph.layers.size());
  std::vector<std::optional<size_t>> origin_of_layer(count);
  for (uint32_t i = 0; i < program.layers.size(); ++i) {
    const std::optional<uint32_t> layer = program.layers[i];
    if (!layer) continue;
    if (!origin_of_layer[*layer]) origin_of_layer[*layer] = table.origins.size();
    table.origins.push_back({i, {*layer}});
  }
  std::vector<std::optional<size_t>> origin_of_tensor(graph.tensors.size());
  const auto inherit = [&](uint32_t layer, const auto& from, const auto& to) {
    std::optional<size_t>& origin = origin_of_layer[layer];
    for (const int32_t tensor : from) {
      if (origin || tensor < 0 || !origin_of_tensor[tensor]) continue;
      origin = origin_of_tensor[tensor];
      table.origins[*origin].layer_ids.push_back(layer);
    }
    for (const int32_t tensor : to) {
      if (tensor >= 0) origin_of_tensor[tensor] = origin;
    }
  };
  for (uint32_t layer = count; layer-- > 0;) {
    inherit(layer, graph.layers[layer].outputs, graph.layers[layer].inputs);
  }
  for (uint32_t layer = 0; layer < count; ++layer) {
    inherit(layer, graph.layers[layer].inputs, graph.layers[layer].outputs);
    table.layers.push_back({layer, LayerName(graph, layer)});
  }
  table.beyond_chip = LayersBeyondChip(graph, program);
  table.edges = EdgesOf(graph);
  return table;
}

std::optional<Diagnostic> DescribeBeyondChip(const LayerTable::BeyondChip& beyond,
                                             KeptMacs before) {
  if (beyond.operators.empty()) return std::nullopt;
  // A stored table may hold anything, but no real one has more kinds than this.
  constexpr size_t kMostKinds = 64;
  std::vector<std::string_view> kinds;
  std::map<std::string_view, std::vector<uint32_t>> layers;
  for (const auto& [id, name] : beyond.operators) {
    if (layers[name].empty() && kinds.size() < kMostKinds) kinds.push_back(name);
    layers[name].push_back(id);
  }
  std::string text =
      "These layers run here, but have no counterpart among the chip's published opcodes:";
  for (const std::string_view kind : kinds) {
    text += fmt::format("\n  {}", OperatorsText(Printable(kind), layers[kind]));
  }
  Cut cut{.macs = before};
  for (const auto& name : std::views::split(beyond.outputs, ',')) {
    cut.outputs.push_back(Printable({name.begin(), name.end()}));
  }
  Diagnostic message{text};
  AdviseOnCut(std::move(cut), message);
  return message;
}

}  // namespace trinity::model
