#include "toolkit/diagnostics.h"

namespace trinity::toolkit {

std::string Worded(const model::Diagnostic& diagnostic, Spelling spelling) {
  const auto& [text, remedy] = diagnostic;
  if (!remedy) return text;
  // After a list, the setting gets a line to itself, from which it is easily copied.
  if (text.find('\n') != std::string::npos) {
    return fmt::format("{}\n{} with\n  {}", text, remedy->action, spelling(*remedy));
  }
  return fmt::format("{}; {} with {}", text, remedy->action, spelling(*remedy));
}

std::string Worded(const model::CompileError& error, Spelling spelling) {
  std::string text = Worded(static_cast<const model::Diagnostic&>(error), spelling);
  for (const model::Diagnostic& note : error.notes) {
    text += fmt::format("\nNote that {}.", Worded(note, spelling));
  }
  return text;
}

}  // namespace trinity::toolkit
