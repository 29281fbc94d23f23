#include "model/compiler/refusals.h"

#include "model/compiler/node.h"

namespace trinity::model {

Refusals::Line& Refusals::LineFor(const std::string& operator_name, const Error& error) {
  (error.code == kNotQuantized ? needs_quantizing_ : needs_changing_) = true;
  const auto [entry, is_new] =
      line_numbers_.try_emplace({operator_name, error.reason}, lines_.size());
  if (is_new) lines_.push_back({operator_name, error.reason});
  return lines_[entry->second];
}

void Refusals::AddOperator(const std::string& name, size_t index, const Error& error) {
  LineFor(name, error).indices.push_back(index);
}

void Refusals::Add(const Error& error) { LineFor("", error); }

Status Refusals::Verdict() const {
  if (lines_.empty()) return {};
  std::string text = "the model cannot run on this device:";
  for (const Line& line : lines_) {
    text += "\n  ";
    if (!line.indices.empty()) {
      text += fmt::format("{} (operator{}", line.operator_name, line.indices.size() > 1 ? "s" : "");
      for (const size_t index : line.indices) text += fmt::format(" {},", index);
      text.back() = ')';
      text += ": ";
    }
    text += line.reason;
  }
  if (needs_quantizing_) {
    text +=
        "\nConvert it with full 8-bit quantization: give TFLiteConverter a representative_dataset, "
        "and set target_spec.supported_ops to [TFLITE_BUILTINS_INT8].";
  }
  if (needs_changing_) {
    text +=
        "\nExport the model without these parts and do their work in the application, or build "
        "them from the operators that docs/models.md lists.";
  }
  return Fail(ENOTSUP, "{}", text);
}

}  // namespace trinity::model
