#include "compiler/refusals.h"

#include "compiler/wording.h"

namespace trinity::model {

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
