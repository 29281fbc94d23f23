#include "compiler/graph.h"

#include <algorithm>
#include <utility>

namespace trinity::model {

std::string Node::name() const {
  const auto* unknown = std::get_if<UnknownOptions>(&options);
  return unknown != nullptr ? unknown->name : std::string(NameOf(kind));
}

int32_t Graph::AddSourceTensor(Tensor tensor) {
  tensor.number = static_cast<int32_t>(source_tensors++);
  return Add(std::move(tensor));
}

int32_t Graph::Add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<int32_t>(tensors.size() - 1);
}

void Graph::AddLayer(Node node) {
  node.layer = layers.size();
  layers.push_back({node.name(), node.inputs, node.outputs});
  nodes.push_back(std::move(node));
}

ByteView Graph::Keep(Bytes bytes) {
  return *kept.emplace_back(std::make_shared<const Bytes>(std::move(bytes)));
}

std::vector<const Node*> Graph::Producers() const {
  std::vector<const Node*> producers(tensors.size());
  for (const Node& node : nodes) {
    for (const int32_t output : node.outputs) producers[output] = &node;
  }
  return producers;
}

Status CheckGraph(const Graph& graph) {
  const auto are_tensors = [&](const std::vector<int32_t>& indices, int32_t lowest = 0) {
    return std::ranges::all_of(indices, [&](int32_t index) {
      return index >= lowest && index < std::ssize(graph.tensors);
    });
  };
  const auto is_sound = [&](const auto& step) {
    return are_tensors(step.inputs, -1) && are_tensors(step.outputs);
  };
  const auto is_sound_node = [&](const Node& node) {
    return is_sound(node) && are_tensors(node.intermediates, -1) &&
           (!node.layer || *node.layer < graph.layers.size());
  };
  if (!are_tensors(graph.inputs) || !are_tensors(graph.outputs) || !are_tensors(graph.watched) ||
      graph.source_tensors > graph.tensors.size() || !std::ranges::all_of(graph.layers, is_sound) ||
      !std::ranges::all_of(graph.nodes, is_sound_node)) {
    return Fail(EINVAL, "the graph refers to a tensor or a layer that it lacks");
  }
  for (const Tensor& tensor : graph.tensors) {
    if (!tensor.is_constant() || tensor.oddity != nullptr || SizeOf(tensor.type) == 0) continue;
    if (const int64_t bytes = Elements(tensor.shape) * SizeOf(tensor.type);
        std::ssize(tensor.data) != bytes) {
      return Fail(EINVAL, "tensor {} has {} bytes, not {}", tensor.number, tensor.data.size(),
                  bytes);
    }
  }
  return {};
}

}  // namespace trinity::model
