#include "compiler/macs.h"

#include <array>
#include <cmath>
#include <vector>

namespace trinity::model {

uint64_t MacsOf(const Graph& graph, const Node& node) {
  // An operand that is missing has no elements.
  const auto shape_of = [&](const std::vector<int32_t>& tensors, size_t index) {
    return index < tensors.size() && tensors[index] >= 0 ? graph.tensors[tensors[index]].shape
                                                         : Dims{0};
  };
  // Each position of `data` along all but its last axis meets all of these weights once.
  const auto times_positions = [](Dims data, int64_t weights) -> uint64_t {
    if (data.empty()) return 0;
    data.back() = weights;
    return Elements(data);
  };
  const auto elements_of = [&](size_t input) { return Elements(shape_of(node.inputs, input)); };
  const Dims input = shape_of(node.inputs, 0);
  const Dims output = shape_of(node.outputs, 0);
  switch (node.kind) {
    case OperatorKind::kConv2d:
    case OperatorKind::kDepthwiseConv2d:
    case OperatorKind::kFullyConnected:
      return times_positions(output, elements_of(1));
    case OperatorKind::kTransposeConv:
      return times_positions(shape_of(node.inputs, 2), elements_of(1));
    case OperatorKind::kBatchMatMul: {
      if (input.size() < 2) return 0;
      const auto* options = std::get_if<BatchMatMulOptions>(&node.options);
      const bool is_transposed = options != nullptr && options->transposes_first;
      return Elements(std::array{Elements(output), input[input.size() - (is_transposed ? 2 : 1)]});
    }
    case OperatorKind::kSvdf:
      return times_positions(input, elements_of(1) + elements_of(2));
    case OperatorKind::kLstm: {
      // Four gates weigh the input, and four the last result. Input 16 is the projection.
      int64_t weights = elements_of(16);
      for (size_t gate = 1; gate <= 8; ++gate) weights += elements_of(gate);
      return times_positions(input, weights);
    }
    default:
      return 0;
  }
}

std::string ShareText(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 1) return "<1%";
  return percent > 99 ? ">99%" : fmt::format("{}%", std::lround(percent));
}

}  // namespace trinity::model
