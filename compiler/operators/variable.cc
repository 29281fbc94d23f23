// Resource variables. By now a handle has given way to the variable itself, and the assignments of
// CALL_ONCE's subgraph are nodes that run once.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

// BindVariables has dropped every well-formed handle.
Result<Plan> PlanHandle(const Operator& op) {
  return Unfit("it has {} outputs, not 1", op.node.outputs.size());
}

Result<Plan> PlanRead(const Operator& op) {
  const Form variable = TRY(op.State(0));
  TRY(op.OutputLike({{}, variable.type}));
  return Plan{{variable.shape},
              [](Emitter& out) -> Status { return out.Define(TRY(out.ReadState(0))); },
              Plan::Kind::kAtRunTime};
}

Result<Plan> PlanAssign(const Operator& op) {
  const Form value = TRY(op.Input(1));
  Plan plan{.emit = [](Emitter& out) { return out.WriteState(0, out.Input(1)); },
            .kind = Plan::Kind::kAtRunTime};
  if (const Result<Form> variable = op.State(0)) {
    TRY(RequireSameType(*variable, value));
    if (variable->shape == value.shape) return plan;
    return Unfit("it gives a variable of shape {} a value of shape {}", ShapeText(variable->shape),
                 ShapeText(value.shape));
  }
  if (!op.Has(0) || op.graph.tensors[op.node.inputs[0]].source != Tensor::Source::kState) {
    return Unfit("input 0 is no variable");
  }
  // This is the first assignment, so nothing can have read the variable before it.
  plan.variable = *TRY(op.node.runs_once ? op.Constant(1) : op.Operand(1));
  plan.variable->source = Tensor::Source::kState;
  if (op.node.runs_once) plan.emit = nullptr;
  return plan;
}

}  // namespace

Definitions VariableDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kVarHandle, "VAR_HANDLE", PlanHandle, 0, Holds<VariableOptions>},
      Definition{kReadVariable, "READ_VARIABLE", PlanRead},
      Definition{kAssignVariable, "ASSIGN_VARIABLE", PlanAssign, 2},
  };
  return kDefinitions;
}

}  // namespace trinity::model
