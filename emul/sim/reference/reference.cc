#include "emul/sim/reference/reference.h"

namespace trinity::sim {

Status RunReference(const model::Operation& operation, const Operands& operands) {
  const auto run = [&](const auto& op) -> Status {
    if constexpr (std::is_void_v<decltype(reference::Run(op, operands))>) {
      reference::Run(op, operands);
      return {};
    } else {
      return reference::Run(op, operands);
    }
  };
  return std::visit(run, operation);
}

}  // namespace trinity::sim
