// Operators that repeat elements. On the chip that would be a concatenation of copies.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

Result<Plan> PlanFill(const Operator& op) {
  if (TRY(op.MovedInput(1)).elements() != 1) return Unfit("its value is not a scalar");
  const Dims shape = TRY(op.Integers(0));
  return Plan{{shape},
              [](Emitter& out) { return out.Fill(Opcode::kPad, out.Input(1), out.Output()); }};
}

// The reference clears the bytes, whatever the zero point. Only the input's shape is needed.
Result<Plan> PlanZerosLike(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  return Plan{{input.shape}, [input](Emitter& out) {
                return out.Fill(Opcode::kPad, out.NewScalar(input, 0), out.Output());
              }};
}

Result<Plan> PlanBroadcast(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Dims shape = TRY(op.Integers(1));
  TRY(CheckShape(shape, input.type));
  if (TRY(BroadcastShape(input.shape, shape)) != shape) {
    return Unfit("the shape {} cannot become {}", ShapeText(input.shape), ShapeText(shape));
  }
  if (Elements(shape) == input.elements()) return Reshaped(shape);
  return Rearranged(Opcode::kConcatenate, View::Broadcast(input.shape, shape), shape);
}

Result<Plan> PlanTile(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Dims times = TRY(op.Integers(1));
  TRY(RequireRank(input, std::ssize(times)));
  Dims shape = input.shape;
  for (size_t i = 0; i < shape.size(); ++i) shape[i] *= times[i];
  auto emit = [times](Emitter& out) -> Status {
    Value value = out.Input(0);
    // From the last axis, so that the larger copies move the longer runs.
    for (size_t axis = times.size(); axis-- > 0;) {
      if (times[axis] == 1) continue;
      Dims grown = value.shape;
      grown[axis] *= times[axis];
      const int64_t run = Elements(std::span(value.shape).subspan(axis));
      const View repeated{{value.elements() / run, times[axis], run}, {run, 0, 1}};
      value = TRY(out.Gather(Opcode::kConcatenate, value, repeated));
      value.shape = grown;
    }
    return out.Define(value);
  };
  return Plan{{shape}, std::move(emit)};
}

}  // namespace

Definitions RepetitionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kFill, "FILL", PlanFill, 2},
      Definition{kZerosLike, "ZEROS_LIKE", PlanZerosLike},
      Definition{kBroadcastTo, "BROADCAST_TO", PlanBroadcast, 2},
      Definition{kTile, "TILE", PlanTile, 2},
  };
  return kDefinitions;
}

}  // namespace trinity::model
