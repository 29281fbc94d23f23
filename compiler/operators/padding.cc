// Operators that add margins to a tensor, or take them away.
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

// Margins are the sizes before and after each axis, in turn.
Result<Dims> WithMargins(Dims shape, const Dims& margins, int64_t sign = 1) {
  if (margins.size() != 2 * shape.size() ||
      std::ranges::any_of(margins, [](int64_t size) { return size < 0; })) {
    return Unfit("its margins are negative, or not two for each axis");
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    shape[i] += sign * (margins[2 * i] + margins[2 * i + 1]);
  }
  TRY(CheckShape(shape, ElementType::kUint8));
  return shape;
}

View InsideMargins(const Dims& shape, const Dims& margins) {
  View view = View::Dense(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    view = view.Sliced(i, margins[2 * i], shape[i] - margins[2 * i] - margins[2 * i + 1]);
  }
  return view;
}

Result<Value> Padded(Emitter& out, const Dims& shape, const Dims& margins, const Value& filler) {
  const Value input = out.Input(0);
  Value output = TRY(out.NewValue(input.WithShape(shape)));
  if (output.elements() != input.elements()) TRY(out.Fill(Opcode::kPad, filler, output));
  const View inside = InsideMargins(shape, margins);
  TRY(out.Move(Opcode::kPad, input, View::Dense(inside.shape), output, inside));
  return output;
}

Value ZeroOfOutput(Emitter& out) { return out.NewScalar(out.Output(), out.Output().zero_point); }

Result<Plan> PlanPad(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Dims margins = TRY(op.Integers(1));
  const Dims shape = TRY(WithMargins(input.shape, margins));
  const bool has_filler = op.Has(2);
  if (has_filler) TRY(op.MovedInput(2));
  Plan plan{{shape}, [=](Emitter& out) -> Status {
              const Value filler = has_filler ? out.Input(2) : ZeroOfOutput(out);
              return out.Define(TRY(Padded(out, shape, margins, filler)));
            }};
  if (!has_filler && input.rank() == 4 && input.elements() > 0 && shape[0] == input.shape[0] &&
      shape[3] == input.shape[3] && input.CodedLike(TRY(op.Output()))) {
    plan.adds_border = {margins[2], margins[3], margins[4], margins[5]};
  }
  return plan;
}

// `skip` is 1 if the edge itself is not repeated.
Result<Value> Mirrored(Emitter& out, const Value& input, size_t axis, int64_t before, int64_t after,
                       int64_t skip) {
  const int64_t size = input.shape[axis];
  Dims shape = input.shape;
  shape[axis] += before + after;
  Value output = TRY(out.NewValue(input.WithShape(shape)));
  const View whole = View::Dense(input.shape);
  int64_t first = 0;
  for (const View& from : {whole.Sliced(axis, before - 1 + skip, before, -1), whole,
                           whole.Sliced(axis, size - 1 - skip, after, -1)}) {
    const int64_t count = from.shape[axis];
    TRY(out.Move(Opcode::kPad, input, from, output, View::Dense(shape).Sliced(axis, first, count)));
    first += count;
  }
  return output;
}

Result<Plan> PlanMirrorPad(const Operator& op) {
  const int64_t skip = op.options<MirrorPadOptions>().repeats_edge ? 0 : 1;
  const Form input = TRY(op.MovedInput());
  const Dims margins = TRY(op.Integers(1));
  const Dims shape = TRY(WithMargins(input.shape, margins));
  for (size_t i = 0; i < margins.size(); ++i) {
    if (margins[i] > std::max<int64_t>(input.shape[i / 2] - skip, 0)) {
      return Unfit("a margin is wider than its input");
    }
  }
  auto emit = [=](Emitter& out) -> Status {
    Value value = out.Input(0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == value.shape[axis]) continue;
      value = TRY(Mirrored(out, value, axis, margins[2 * axis], margins[2 * axis + 1], skip));
    }
    return out.Define(value);
  };
  return Plan{{shape}, std::move(emit)};
}

// The operands of the two batch operators. An input of rank 3 counts as a picture one column wide.
struct Batching {
  Dims picture;
  int64_t block_rows;
  int64_t block_columns;
  Dims margins;  // of all four axes
  bool has_columns;

  Dims OutputShape(Dims shape) const {
    if (!has_columns) shape.erase(shape.begin() + 2);
    return shape;
  }
  Failure Uneven() const {
    return Unfit("its blocks do not divide an input of shape {}", ShapeText(OutputShape(picture)));
  }
};

Result<Batching> ReadBatching(const Operator& op) {
  Form input = TRY(op.MovedInput());
  Dims block = TRY(op.Integers(1));
  Dims margins = TRY(op.Integers(2));
  const bool has_columns = input.rank() != 3;
  if (!has_columns) {
    input.shape.insert(input.shape.begin() + 2, 1);
    block.push_back(1);
    margins.insert(margins.end(), 2, 0);
  }
  TRY(RequireRank(input, 4));
  if (block.size() != 2 || std::ranges::min(block) <= 0) {
    return Unfit("its block is not one positive size for each spatial axis");
  }
  margins.insert(margins.begin(), 2, 0);
  margins.insert(margins.end(), 2, 0);
  return Batching{input.shape, block[0], block[1], margins, has_columns};
}

Result<Plan> PlanSpaceToBatch(const Operator& op) {
  const Batching batching = TRY(ReadBatching(op));
  const int64_t down = batching.block_rows;
  const int64_t across = batching.block_columns;
  const Dims in = TRY(WithMargins(batching.picture, batching.margins));
  if (in[1] % down != 0 || in[2] % across != 0) return batching.Uneven();
  const View view = View::Dense({in[0], in[1] / down, down, in[2] / across, across, in[3]})
                        .Permuted({2, 4, 0, 1, 3, 5});
  auto emit = [=](Emitter& out) -> Status {
    const Value padded = TRY(Padded(out, in, batching.margins, ZeroOfOutput(out)));
    return out.Define(TRY(out.Gather(Opcode::kSpaceToBatch, padded, view)));
  };
  const Dims shape{Elements(Dims{in[0], down, across}), in[1] / down, in[2] / across, in[3]};
  return Plan{{batching.OutputShape(shape)}, std::move(emit)};
}

Result<Plan> PlanBatchToSpace(const Operator& op) {
  const Batching batching = TRY(ReadBatching(op));
  const int64_t down = batching.block_rows;
  const int64_t across = batching.block_columns;
  const Dims& in = batching.picture;
  if (in[0] % (down * across) != 0) return batching.Uneven();
  const int64_t batch = in[0] / down / across;
  const Dims whole{batch, in[1] * down, in[2] * across, in[3]};
  const Dims shape = TRY(WithMargins(whole, batching.margins, -1));
  const View view =
      View::Dense({down, across, batch, in[1], in[2], in[3]}).Permuted({2, 3, 0, 4, 1, 5});
  auto emit = [=](Emitter& out) -> Status {
    const Value moved = TRY(out.Gather(Opcode::kBatchToSpace, out.Input(0), view));
    if (shape == whole) return out.Define(moved);
    const View cropped = InsideMargins(whole, batching.margins);
    return out.Define(TRY(out.Gather(Opcode::kStridedSlice, moved, cropped)));
  };
  return Plan{{batching.OutputShape(shape)}, std::move(emit)};
}

}  // namespace

Definitions PaddingDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kPad, "PAD", PlanPad, 3},
      Definition{kPadV2, "PADV2", PlanPad, 3},
      Definition{kMirrorPad, "MIRROR_PAD", PlanMirrorPad, 2, Holds<MirrorPadOptions>},
      Definition{kSpaceToBatch, "SPACE_TO_BATCH_ND", PlanSpaceToBatch, 3},
      Definition{kBatchToSpace, "BATCH_TO_SPACE_ND", PlanBatchToSpace, 3},
  };
  return kDefinitions;
}

}  // namespace trinity::model
