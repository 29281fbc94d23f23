#include "emul/sim/reference/reference.h"

namespace trinity::sim {

Status RunReference(const model::Operation& operation, const Operands& operands) {
  const auto run = [&](const auto& op) {
    return AsStatus([&] { return reference::Run(op, operands); });
  };
  return std::visit(run, operation);
}

}  // namespace trinity::sim
