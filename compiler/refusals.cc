#include "compiler/refusals.h"

#include "compiler/wording.h"

namespace trinity::model {

std::string DescribePartialQuantization(const Graph& graph) {
  const auto type_of = [&](const Node& node, size_t input) {
    if (input >= node.inputs.size() || node.inputs[input] < 0) return ElementType::kUnknown;
    return graph.tensors[node.inputs[input]].type;
  };
  for (const Node& node : graph.nodes) {
    using enum OperatorKind;
    if (node.kind == kDequantize && type_of(node, 0) == ElementType::kFloat16) {
      return "The model has float16 quantization, which only stores its weights in fewer bits; "
             "leave target_spec.supported_types unset. ";
    }
    const bool has_weights = node.kind == kConv2d || node.kind == kDepthwiseConv2d ||
                             node.kind == kFullyConnected || node.kind == kBatchMatMul ||
                             node.kind == kTransposeConv || node.kind == kLstm ||
                             node.kind == kSvdf;
    const ElementType weights = type_of(node, 1);
    if (has_weights &&
        type_of(node, node.kind == kTransposeConv ? 2 : 0) == ElementType::kFloat32 &&
        (weights == ElementType::kInt8 || weights == ElementType::kUint8 ||
         weights == ElementType::kInt4)) {
      return "The model has dynamic-range quantization, which leaves all but its weights as "
             "floats. ";
    }
  }
  return "";
}

Refusals::Line& Refusals::LineFor(const std::string& operator_name, const Error& error) {
  (error.code == kNotQuantized ? needs_quantizing_ : needs_changing_) = true;
  const auto [entry, is_new] =
      line_numbers_.try_emplace({operator_name, error.reason}, lines_.size());
  if (is_new) lines_.push_back({operator_name, error.reason});
  return lines_[entry->second];
}

void Refusals::AddNode(const Node& node, const Error& error) {
  Line& line = LineFor(node.name(), error);
  if (!node.layer) return;
  if (line.layers.empty() || line.layers.back() != *node.layer) line.layers.push_back(*node.layer);
  layers_.insert(*node.layer);
  reasons_.try_emplace(*node.layer, error.reason);
}

std::string Refusals::Text(std::string_view quantizing_advice) const {
  constexpr size_t kMostLines = 10;
  std::string text = "the model cannot run on this device:";
  for (const Line& line : std::span(lines_).first(std::min(lines_.size(), kMostLines))) {
    text += "\n  ";
    if (!line.layers.empty()) text += OperatorsText(line.operator_name, line.layers) + ": ";
    text += line.reason;
  }
  if (lines_.size() > kMostLines) {
    text += fmt::format("\n  and {} more", lines_.size() - kMostLines);
  }
  if (needs_quantizing_) text += fmt::format("\n{}", quantizing_advice);
  if (needs_changing_) {
    text +=
        "\nExport the model without these parts and do their work in the application, or build "
        "them from the operators that docs/models.md lists.";
  }
  return text;
}

}  // namespace trinity::model
