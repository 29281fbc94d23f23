// Operators that reshape or reorder a tensor. A change of shape alone costs nothing.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

// Input 0 as stored numbers, so it may be weights with a scale for each channel.
Result<Form> StoredInput(const Operator& op) {
  const Tensor& input = *TRY(op.Operand(0));
  if (input.scale_count() <= 1 || !input.is_constant()) return op.MovedInput();
  Form stored{input.shape, input.type};
  if (SizeOf(stored.type) == 0) return LacksType(stored);
  TRY(RequireSameType(stored, {{}, TRY(op.OutputType())}));
  return stored;
}

// The second input counts if it is a list, and otherwise the option.
Result<Dims> ReadNewShape(const Operator& op) {
  if (op.Has(1) && TRY(op.Input(1)).rank() == 1) return op.Integers(1);
  if (std::optional<Dims> shape = op.options<ReshapeOptions>().shape) return *std::move(shape);
  TRY(op.OutputType());
  // Models for microcontrollers may have neither, and then the stored shape is the instruction.
  return op.graph.tensors[op.node.outputs[0]].shape;
}

Result<Plan> PlanReshape(const Operator& op) {
  const Form input = TRY(StoredInput(op));
  const Dims wanted = TRY(ReadNewShape(op));
  Dims shape = wanted;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  TRY(CheckShape(shape, input.type));
  if (open != shape.end()) {
    // Empty axes on both sides cancel out.
    const auto filled = [&](Dims sizes) {
      if (Elements(shape) == 0) std::erase(sizes, 0);
      return Elements(sizes);
    };
    *open = filled(input.shape) / filled(shape);
  }
  if (Elements(shape) != input.elements()) {
    return Unfit("the shape {} cannot become {}", ShapeText(input.shape), ShapeText(wanted));
  }
  return Reshaped(shape);
}

Result<Plan> PlanSqueeze(const Operator& op) {
  const Form input = TRY(StoredInput(op));
  const Dims axes = op.options<SqueezeOptions>().axes;
  std::vector<bool> listed(input.rank(), axes.empty());
  for (const int64_t axis : axes) {
    const size_t index = TRY(AxisOf(axis, input.rank()));
    if (input.shape[index] != 1) return Unfit("it drops an axis of {}", input.shape[index]);
    listed[index] = true;
  }
  Dims shape;
  for (size_t i = 0; i < listed.size(); ++i) {
    if (!listed[i] || input.shape[i] != 1) shape.push_back(input.shape[i]);
  }
  return Reshaped(shape);
}

Result<Plan> PlanExpandDims(const Operator& op) {
  Dims shape = TRY(StoredInput(op)).shape;
  const size_t axis = TRY(AxisOf(TRY(op.Integer(1)), std::ssize(shape) + 1));
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return Reshaped(shape);
}

Result<Plan> PlanTranspose(const Operator& op) {
  const Form input = TRY(StoredInput(op));
  Dims order = TRY(op.Integers(1));
  TRY(RequireRank(input, std::ssize(order)));
  for (int64_t& axis : order) axis = static_cast<int64_t>(TRY(AxisOf(axis, input.rank())));
  for (const int64_t axis : order) {
    if (std::ranges::count(order, axis) != 1) return Unfit("its permutation repeats an axis");
  }
  const View view = View::Dense(input.shape).Permuted(order);
  return Rearranged(Opcode::kTranspose, view, view.shape);
}

Result<Plan> PlanReverse(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  View view = View::Dense(input.shape);
  for (const Dims axes = TRY(op.Integers(1)); const int64_t given : axes) {
    const size_t axis = TRY(AxisOf(given, input.rank()));
    if (view.strides[axis] < 0) return Unfit("it names an axis twice");
    view = view.Sliced(axis, input.shape[axis] - 1, input.shape[axis], -1);
  }
  return Rearranged(Opcode::kStridedSlice, view, input.shape);
}

template <Opcode kOpcode>
Result<Plan> PlanBlocks(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  TRY(RequireRank(input, 4));
  const int64_t b = op.options<BlockOptions>().size;
  if (b <= 0) return Unfit("its block size is not positive");
  const auto [n, h, w, c] =
      std::array{input.shape[0], input.shape[1], input.shape[2], input.shape[3]};
  const bool to_depth = kOpcode == Opcode::kSpaceToDepth;
  if (to_depth ? h % b != 0 || w % b != 0 : c % (b * b) != 0) {
    return Unfit("its blocks do not divide an input of shape {}", ShapeText(input.shape));
  }
  const Dims split = to_depth ? Dims{n, h / b, b, w / b, b, c} : Dims{n, h, w, b, b, c / b / b};
  return Rearranged(
      kOpcode, View::Dense(split).Permuted({0, 1, 3, 2, 4, 5}),
      to_depth ? Dims{n, h / b, w / b, Elements(Dims{c, b, b})} : Dims{n, h * b, w * b, c / b / b});
}

}  // namespace

Definitions MovementDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kReshape, "RESHAPE", PlanReshape, 2, Holds<ReshapeOptions>},
      Definition{kSqueeze, "SQUEEZE", PlanSqueeze, 1, Holds<SqueezeOptions>},
      Definition{kExpandDims, "EXPAND_DIMS", PlanExpandDims, 2},
      Definition{kTranspose, "TRANSPOSE", PlanTranspose, 2},
      Definition{kReverse, "REVERSE_V2", PlanReverse, 2},
      Definition{kDepthToSpace, "DEPTH_TO_SPACE", PlanBlocks<Opcode::kDepthToSpace>, 1,
                 Holds<BlockOptions>},
      Definition{kSpaceToDepth, "SPACE_TO_DEPTH", PlanBlocks<Opcode::kSpaceToDepth>, 1,
                 Holds<BlockOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
