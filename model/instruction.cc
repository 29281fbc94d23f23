#include "model/instruction.h"

namespace trinity::model {

Status CheckOperation(const Operation& operation) {
  Rules rules;
  std::visit([&](const auto& op) { CheckFields(op, rules); }, operation);
  return rules.Verdict();
}

Spans SpansOf(const Operation& operation) {
  return std::visit([](const auto& op) { return OperandSpans(op); }, operation);
}

}  // namespace trinity::model
