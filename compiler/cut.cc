#include "compiler/cut.h"

#include <npubinfmt.h>

#include "compiler/tensor_names.h"

namespace trinity::model {

std::vector<std::string> OutputsBefore(const Graph& graph, const std::set<uint32_t>& layers) {
  enum class Side : uint8_t { kNeither, kDevice, kApplication };
  std::vector<Side> sides(graph.tensors.size());
  const std::vector<const Node*> producers = graph.Producers();
  std::vector<int32_t> cut;
  const auto hand_over = [&](int32_t tensor) {
    if (tensor < 0 || sides[tensor] != Side::kDevice || cut.size() > MAX_TENSORS) return;
    const Tensor& handed = graph.tensors[tensor];
    if (Elements(handed.shape) == 0 && handed.source != Tensor::Source::kRefused) return;
    if (std::ranges::count(cut, handed.number) == 0) cut.push_back(handed.number);
  };
  const auto is_left = [&](int32_t tensor) {
    return tensor >= 0 && sides[tensor] == Side::kApplication;
  };
  for (const Node& node : graph.nodes) {
    const bool left =
        (node.layer && layers.contains(*node.layer)) || std::ranges::any_of(node.inputs, is_left);
    for (int32_t input : node.inputs) {
      if (!left || input < 0) continue;
      // The chip gives no floats, so their conversion goes to the application as well.
      const Node* producer = producers[input];
      if (sides[input] == Side::kDevice && producer->kind == OperatorKind::kDequantize) {
        input = producer->inputs[0];
      }
      hand_over(input);
    }
    for (const int32_t output : node.outputs) {
      sides[output] = left ? Side::kApplication : Side::kDevice;
    }
  }
  for (const int32_t output : graph.outputs) hand_over(output);

  std::vector<std::string> words;
  if (cut.size() > MAX_TENSORS) return words;
  const TensorNames names(graph);
  words.reserve(cut.size());
  for (const int32_t number : cut) {
    if (std::cmp_greater_equal(number, graph.source_tensors)) return {};
    words.push_back(names.NameOf(number));
  }
  return words;
}

}  // namespace trinity::model
