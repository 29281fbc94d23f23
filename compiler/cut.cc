#include "compiler/cut.h"

#include <npubinfmt.h>

#include "compiler/macs.h"
#include "compiler/tensor_names.h"

namespace trinity::model {

Cut CutBefore(const Graph& graph, const std::set<uint32_t>& layers) {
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
  Cut result;
  for (const Node& node : graph.nodes) {
    const bool left =
        (node.layer && layers.contains(*node.layer)) || std::ranges::any_of(node.inputs, is_left);
    result.macs.all += MacsOf(graph, node);
    if (!left) result.macs.kept += MacsOf(graph, node);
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

  const auto has_no_name = [&](int32_t number) {
    return std::cmp_greater_equal(number, graph.source_tensors);
  };
  if (cut.size() > MAX_TENSORS || std::ranges::any_of(cut, has_no_name)) return result;
  const TensorNames names(graph);
  for (const int32_t number : cut) result.outputs.push_back(names.NameOf(number));
  return result;
}

void AdviseOnCut(Cut cut, Diagnostic& message) {
  const auto [kept, all] = cut.macs;
  const std::string share =
      all == 0 ? "the model has no MACs" : fmt::format("{} of the MACs", ShareText(kept, all));
  message.text +=
      "\n`triv2 split` makes a package that runs these layers on the CPU, and the rest on the NPU.";
  if (cut.outputs.empty()) return;
  if (kept < all - kept) {
    message.text += fmt::format("\nEnding the model before them would keep {}.", share);
    return;
  }
  message.remedy = {fmt::format("To keep just the layers before them ({}), compile", share),
                    Setting::kOutputs, std::move(cut.outputs)};
}

}  // namespace trinity::model
