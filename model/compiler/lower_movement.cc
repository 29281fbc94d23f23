// Operators that reshape, reorder or pad a tensor. A change of shape alone costs nothing.
#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

Status LowerReshape(const Node& node) {
  const Value input = TRY(node.Input(0));
  Dims shape = node.options().list;
  if (const auto given = node.Integers(1); given && !given->empty()) shape = *given;
  if (shape.empty() || shape == Dims{0}) shape = TRY(node.Declared()).shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    TRY(CheckShape(shape, input.type));
    *open = input.elements() / Elements(shape);
  }
  return node.Alias(input, shape);
}

Status LowerSqueeze(const Node& node) {
  const Value input = TRY(node.Input(0));
  std::vector<bool> listed(input.rank(), node.options().list.empty());
  for (const int64_t axis : node.options().list) listed[TRY(AxisOf(axis, input.rank()))] = true;
  Dims shape;
  for (size_t i = 0; i < listed.size(); ++i) {
    if (!listed[i] || input.shape[i] != 1) shape.push_back(input.shape[i]);
  }
  return node.Alias(input, shape);
}

Status LowerExpandDims(const Node& node) {
  const Value input = TRY(node.Input(0));
  const auto axis = static_cast<ptrdiff_t>(TRY(node.AxisInput(1, input.rank() + 1)));
  Dims shape = input.shape;
  shape.insert(shape.begin() + axis, 1);
  return node.Alias(input, shape);
}

// Reads `input` as a tensor of shape `split`, and reorders those axes.
Result<Value> Reorder(const Node& node, const Value& input, const Dims& split, const Dims& order) {
  if (std::ranges::any_of(split, [](int64_t size) { return size <= 0; }) ||
      Elements(split) != input.elements()) {
    return Unfit("its blocks do not divide an input of shape {}", ShapeText(input.shape));
  }
  return Gather(node.builder, node.opcode, input, View::Dense(split).Permuted(order));
}

Status LowerTranspose(const Node& node) {
  const Value input = TRY(node.Input(0));
  Dims order = TRY(node.Integers(1));
  TRY(RequireRank(input, std::ssize(order)));
  for (int64_t& axis : order) axis = static_cast<int64_t>(TRY(AxisOf(axis, input.rank())));
  for (const int64_t axis : order) {
    if (std::ranges::count(order, axis) != 1) return Unfit("its permutation repeats an axis");
  }
  const Value result = TRY(Reorder(node, input, input.shape, order));
  return node.Alias(result, result.shape);
}

Status LowerBlocks(const Node& node) {
  const Value input = TRY(node.Input(0));
  TRY(RequireRank(input, 4));
  const int64_t b = node.options().block;
  if (b <= 0) return Unfit("its block size is not positive");
  const auto [n, h, w, c] =
      std::array{input.shape[0], input.shape[1], input.shape[2], input.shape[3]};
  const bool to_depth = node.opcode == Opcode::kSpaceToDepth;
  const Dims split = to_depth ? Dims{n, h / b, b, w / b, b, c} : Dims{n, h, w, b, b, c / b / b};
  const Value result = TRY(Reorder(node, input, split, {0, 1, 3, 2, 4, 5}));
  return node.Alias(result,
                    to_depth ? Dims{n, h / b, w / b, c * b * b} : Dims{n, h * b, w * b, c / b / b});
}

// Margins are the sizes before and after each axis, in turn.
Status CheckMargins(const Dims& margins, int64_t rank) {
  if (std::ssize(margins) != 2 * rank ||
      std::ranges::any_of(margins, [](int64_t size) { return size < 0; })) {
    return Unfit("its margins are negative, or not two for each axis");
  }
  return {};
}

Result<Value> Padded(const Node& node, const Value& input, const Dims& margins,
                     const Value& filler) {
  TRY(CheckMargins(margins, input.rank()));
  Dims shape = input.shape;
  for (size_t i = 0; i < shape.size(); ++i) shape[i] += margins[2 * i] + margins[2 * i + 1];
  Value output = TRY(NewValue(node.builder, input, shape));
  View inside = View::Dense(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    inside = inside.Sliced(i, margins[2 * i], input.shape[i]);
  }
  if (shape != input.shape) TRY(EmitFill(node.builder, Opcode::kPad, filler, output));
  TRY(EmitCopy(node.builder, Opcode::kPad, input, View::Dense(input.shape), output, inside));
  return output;
}

Status LowerPad(const Node& node) {
  const Value input = TRY(node.Input(0));
  const Dims margins = TRY(node.Integers(1));
  const Value filler =
      TRY(node.Has(2) ? node.Input(2) : ZeroLike(node.builder, TRY(node.Declared())));
  const Value padded = TRY(Padded(node, input, margins, filler));
  TRY(node.Alias(padded, padded.shape));
  if (!node.Has(2) && input.rank() == 4 && padded.shape[0] == input.shape[0] &&
      padded.shape[3] == input.shape[3]) {
    Value& output = *node.values[node.op.outputs[0]];
    output.unpadded = std::make_shared<Value>(Value{input.address, input.shape});
    output.top_left = {margins[2], margins[4]};
  }
  return {};
}

Result<Value> Mirrored(const Node& node, const Value& input, size_t axis, int64_t before,
                       int64_t after) {
  const int64_t size = input.shape[axis];
  const int64_t skip = node.options().repeats_edge ? 0 : 1;
  if (std::max(before, after) > size - skip) return Unfit("a margin is wider than its input");
  Dims shape = input.shape;
  shape[axis] += before + after;
  Value output = TRY(NewValue(node.builder, input, shape));
  const View whole = View::Dense(input.shape);
  int64_t first = 0;
  for (const View& from : {whole.Sliced(axis, before - 1 + skip, before, -1), whole,
                           whole.Sliced(axis, size - 1 - skip, after, -1)}) {
    const int64_t count = from.shape[axis];
    if (count == 0) continue;
    TRY(EmitCopy(node.builder, node.opcode, input, from, output,
                 View::Dense(shape).Sliced(axis, first, count)));
    first += count;
  }
  return output;
}

Status LowerMirrorPad(const Node& node) {
  Value value = TRY(node.Input(0));
  const Dims margins = TRY(node.Integers(1));
  TRY(CheckMargins(margins, value.rank()));
  for (size_t axis = 0; axis < value.shape.size(); ++axis) {
    const int64_t before = margins[2 * axis];
    const int64_t after = margins[2 * axis + 1];
    if (before + after > 0) value = TRY(Mirrored(node, value, axis, before, after));
  }
  return node.Alias(value, value.shape);
}

// The operands of the two batch operators. An input of rank 3 counts as a picture one column wide.
struct Batching {
  Value picture;
  int64_t block_rows;
  int64_t block_columns;
  Dims margins;  // of all four axes
  bool has_columns;

  Dims OutputShape(Dims shape) const {
    if (!has_columns) shape.erase(shape.begin() + 2);
    return shape;
  }
};

Result<Batching> ReadBatching(const Node& node) {
  Value input = TRY(node.Input(0));
  Dims block = TRY(node.Integers(1));
  Dims margins = TRY(node.Integers(2));
  const bool has_columns = input.rank() != 3;
  if (!has_columns) {
    input.shape.insert(input.shape.begin() + 2, 1);
    block.push_back(1);
    margins.insert(margins.end(), 2, 0);
  }
  TRY(RequireRank(input, 4));
  TRY(CheckMargins(margins, 2));
  if (block.size() != 2 || std::ranges::min(block) <= 0) {
    return Unfit("its block is not one positive size for each spatial axis");
  }
  return Batching{input,
                  block[0],
                  block[1],
                  {0, 0, margins[0], margins[1], margins[2], margins[3], 0, 0},
                  has_columns};
}

Status LowerSpaceToBatch(const Node& node) {
  const Batching op = TRY(ReadBatching(node));
  const Value zero = TRY(ZeroLike(node.builder, TRY(node.Declared())));
  const Value padded = TRY(Padded(node, op.picture, op.margins, zero));
  const Dims& in = padded.shape;
  const int64_t rows = in[1] / op.block_rows;
  const int64_t columns = in[2] / op.block_columns;
  const Value result =
      TRY(Reorder(node, padded, {in[0], rows, op.block_rows, columns, op.block_columns, in[3]},
                  {2, 4, 0, 1, 3, 5}));
  return node.Alias(
      result, op.OutputShape({in[0] * op.block_rows * op.block_columns, rows, columns, in[3]}));
}

Status LowerBatchToSpace(const Node& node) {
  const Batching op = TRY(ReadBatching(node));
  const Dims& in = op.picture.shape;
  const int64_t batch = in[0] / op.block_rows / op.block_columns;
  Value result =
      TRY(Reorder(node, op.picture, {op.block_rows, op.block_columns, batch, in[1], in[2], in[3]},
                  {2, 3, 0, 4, 1, 5}));
  View view = View::Dense({batch, in[1] * op.block_rows, in[2] * op.block_columns, in[3]});
  for (const size_t axis : {1, 2}) {
    const int64_t before = op.margins[2 * axis];
    view = view.Sliced(axis, before, view.shape[axis] - before - op.margins[2 * axis + 1]);
  }
  TRY(CheckShape(view.shape, result.type));
  if (Elements(view.shape) != result.elements()) {
    result = TRY(Gather(node.builder, Opcode::kStridedSlice, result, view));
  }
  return node.Alias(result, op.OutputShape(view.shape));
}

}  // namespace

std::span<const Lowering> MovementLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"RESHAPE", Opcode::kReshape, LowerReshape},
      Lowering{"SQUEEZE", Opcode::kReshape, LowerSqueeze},
      Lowering{"EXPAND_DIMS", Opcode::kReshape, LowerExpandDims},
      Lowering{"TRANSPOSE", Opcode::kTranspose, LowerTranspose},
      Lowering{"DEPTH_TO_SPACE", Opcode::kDepthToSpace, LowerBlocks},
      Lowering{"SPACE_TO_DEPTH", Opcode::kSpaceToDepth, LowerBlocks},
      Lowering{"PAD", Opcode::kPad, LowerPad},
      Lowering{"PADV2", Opcode::kPad, LowerPad},
      Lowering{"MIRROR_PAD", Opcode::kPad, LowerMirrorPad},
      Lowering{"SPACE_TO_BATCH_ND", Opcode::kSpaceToBatch, LowerSpaceToBatch},
      Lowering{"BATCH_TO_SPACE_ND", Opcode::kBatchToSpace, LowerBatchToSpace},
  };
  return kLowerings;
}

}  // namespace trinity::model
