// Operators that pick elements by a condition, an index or their rank.
#include <numeric>

#include "compiler/operators/definitions.h"
#include "compiler/operators/plain.h"

namespace trinity::model {
namespace {

using Axes = std::span<const int64_t>;

Dims Chained(std::initializer_list<Axes> parts) {
  Dims shape;
  for (const Axes part : parts) shape.insert(shape.end(), part.begin(), part.end());
  return shape;
}

// All three are broadcast to the output's shape.
Status EmitChoice(Emitter& out, Value condition, Value first, Value second) {
  const Value output = out.Output();
  const Choose choose{.count = output.elements(),
                      .type = output.number_type(),
                      .first = TRY(out.SpreadOver(output.shape, first)),
                      .second = TRY(out.SpreadOver(output.shape, second)),
                      .condition = TRY(out.SpreadOver(output.shape, condition))};
  return out.Emit(Choose::kOpcode, choose, {first, second, condition, output});
}

// In the first version of the operator, a list of conditions runs along the first axis.
template <bool kFirstVersion>
Result<Plan> PlanSelect(const Operator& op) {
  Form condition = TRY(op.Input(0));
  const Form first = TRY(op.MovedInput(1));
  const Form second = TRY(op.MovedInput(2));
  if (condition.type != ElementType::kBool) return Unfit("its condition is not of type bool");
  if (kFirstVersion && condition.rank() == 1 && first.rank() > 1) {
    condition.shape.resize(first.rank(), 1);
  }
  const Dims shape =
      TRY(BroadcastShape(condition.shape, TRY(BroadcastShape(first.shape, second.shape))));
  auto emit = [condition](Emitter& out) {
    return EmitChoice(out, {condition, out.Input(0).address}, out.Input(1), out.Input(2));
  };
  return Plan{{shape}, std::move(emit), Plan::Kind::kPointwise};
}

Result<Form> ReadIndices(const Operator& op, size_t input) {
  using enum ElementType;
  Form indices = TRY(op.Input(input));
  if (indices.type == kInt16 || indices.type == kInt32 || indices.type == kInt64) return indices;
  return Unfit("its indices are {}", NameOf(indices.type));
}

// `copy` brings all but the type of the indices. The run would fail on a bad one, so constant
// indices are checked now.
Result<Plan> Indexed(const Operator& op, size_t table, size_t indices, IndexedCopy copy,
                     const Dims& shape) {
  copy.index_type = TRY(op.Input(indices)).number_type();
  if (op.IsConstant(indices) && Elements(shape) != 0) {
    const Tensor& known = *TRY(op.Constant(indices));
    for (int64_t i = 0, count = Elements(known.shape); i < count; ++i) {
      const uint32_t size = copy.sizes[i % copy.rank];
      if (known.integer(i) >= 0 && known.integer(i) < size) continue;
      return Unfit("it takes position {} of an axis of {}", known.integer(i), size);
    }
  }
  return Plan{
      {shape}, [=](Emitter& out) {
        return out.Emit(
            IndexedCopy::kOpcode, copy,
            {.input = out.Input(table), .second = out.Input(indices), .output = out.Output()});
      }};
}

Result<Plan> GatherAlong(const Operator& op, size_t table_input, size_t indices_input,
                         int64_t given_axis, int64_t batch_axes) {
  const Form table = TRY(op.MovedInput(table_input));
  const Form indices = TRY(ReadIndices(op, indices_input));
  const size_t axis = TRY(AxisOf(given_axis, table.rank()));
  if (batch_axes < 0) batch_axes += indices.rank();
  const Axes sizes = table.shape;
  const Axes places = indices.shape;
  if (batch_axes < 0 || batch_axes > indices.rank() || std::cmp_greater(batch_axes, axis) ||
      !std::ranges::equal(sizes.first(batch_axes), places.first(batch_axes))) {
    return Unfit("the shapes {} and {} do not share {} leading axes before axis {}",
                 ShapeText(table.shape), ShapeText(indices.shape), batch_axes, axis);
  }
  IndexedCopy copy{.batch = Narrow(Elements(sizes.first(batch_axes))),
                   .outer = Narrow(Elements(sizes.first(axis).subspan(batch_axes))),
                   .count = Narrow(Elements(places.subspan(batch_axes))),
                   .run = Narrow(Elements(sizes.subspan(axis + 1)) * SizeOf(table.type))};
  copy.sizes[0] = Narrow(sizes[axis]);
  return Indexed(op, table_input, indices_input, copy,
                 Chained({sizes.first(axis), places.subspan(batch_axes), sizes.subspan(axis + 1)}));
}

Result<Plan> PlanGather(const Operator& op) {
  const auto options = op.options<GatherOptions>();
  return GatherAlong(op, 0, 1, options.axis, options.batch_axes);
}

Result<Plan> PlanEmbedding(const Operator& op) {
  TRY(RequireRank(TRY(op.Input(0)), 1));
  return GatherAlong(op, 1, 0, 0, 0);
}

Result<Plan> PlanGatherByCoordinates(const Operator& op) {
  const Form table = TRY(op.MovedInput());
  const Form indices = TRY(ReadIndices(op, 1));
  const int64_t rank = indices.rank() > 0 ? indices.shape.back() : 0;
  if (rank == 0 || rank > table.rank()) {
    return Unfit("indices of shape {} do not suit an input of shape {}", ShapeText(indices.shape),
                 ShapeText(table.shape));
  }
  const Axes places = Axes(indices.shape).first(indices.rank() - 1);
  const Axes run = Axes(table.shape).subspan(rank);
  IndexedCopy copy{.count = Narrow(Elements(places)),
                   .run = Narrow(Elements(run) * SizeOf(table.type)),
                   .rank = Narrow(rank)};
  std::ranges::transform(Axes(table.shape).first(rank), copy.sizes.begin(), Narrow);
  return Indexed(op, 0, 1, copy, Chained({places, run}));
}

Result<Plan> PlanTopK(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Form places = TRY(op.Output(1));
  if (places.type != ElementType::kInt32 && places.type != ElementType::kInt16) {
    return Unfit("its indices are {}", NameOf(places.type));
  }
  const int64_t count = TRY(op.Integer(1));
  if (input.rank() == 0 || count < 0 || count > input.shape.back()) {
    return Unfit("it takes the top {} of an input of shape {}", count, ShapeText(input.shape));
  }
  Dims shape = input.shape;
  shape.pop_back();
  const TopPositions top{input.number_type(), Narrow(Elements(shape)), Narrow(input.shape.back()),
                         Narrow(count)};
  shape.push_back(count);
  auto emit = [=](Emitter& out) -> Status {
    const Value positions = TRY(out.NewValue({shape, ElementType::kInt32}));
    TRY(out.Emit(TopPositions::kOpcode, top, {.input = out.Input(0), .output = positions}));
    IndexedCopy values{.batch = top.rows, .count = top.count, .run = Narrow(SizeOf(input.type))};
    values.sizes[0] = top.depth;
    TRY(out.Emit(IndexedCopy::kOpcode, values,
                 {.input = out.Input(0), .second = positions, .output = out.Output(0)}));
    if (places.type == positions.type) return out.Define(positions, 1);
    const Convert cast{Convert::Kind::kCast, positions.elements(), positions.number_type(),
                       places.number_type()};
    return out.Emit(Opcode::kCast, cast, {.input = positions, .output = out.Output(1)});
  };
  return Plan{{shape, shape}, std::move(emit)};
}

Result<Plan> PlanOneHot(const Operator& op) {
  constexpr int64_t kMostClasses = 1 << 20;
  Form indices = TRY(ReadIndices(op, 0));
  const int64_t classes = TRY(op.Integer(1));
  if (classes < 0 || classes > kMostClasses) return Unfit("it has {} classes", classes);
  for (const size_t value : {2, 3}) {
    if (TRY(op.MovedInput(value)).elements() != 1) return Unfit("input {} is not a scalar", value);
  }
  const size_t axis = TRY(AxisOf(op.options<AxisOptions>().axis, indices.rank() + 1));
  indices.shape.insert(indices.shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  Dims shape = indices.shape;
  shape[axis] = classes;
  auto emit = [=](Emitter& out) -> Status {
    Form ramp = indices.WithShape(Dims(shape.size(), 1));
    ramp.shape[axis] = classes;
    const Address numbers = WithNumberType(indices.number_type(), [&]<class T>(T) {
      std::vector<T> all(classes);
      std::iota(all.begin(), all.end(), T{});
      return out.NewConstant(std::as_bytes(std::span(all))).address;
    });
    const Value hits = TRY(out.NewValue({shape, ElementType::kBool}));
    TRY(EmitPlain(out, Opcode::kNotEqual, Pairing::kEqual, {indices, out.Input(0).address},
                  {ramp, numbers}, hits));
    const auto scalar = [&](size_t input) {
      return Value{out.Input(input).WithShape({}), out.Input(input).address};
    };
    return EmitChoice(out, hits, scalar(2), scalar(3));
  };
  return Plan{{shape}, std::move(emit)};
}

}  // namespace

Definitions SelectionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kSelect, "SELECT", PlanSelect<true>, 3},
      Definition{kSelectV2, "SELECT_V2", PlanSelect<false>, 3},
      Definition{kGather, "GATHER", PlanGather, 2, Holds<GatherOptions>},
      Definition{kGatherNd, "GATHER_ND", PlanGatherByCoordinates, 2},
      Definition{kEmbeddingLookup, "EMBEDDING_LOOKUP", PlanEmbedding, 2},
      Definition{kTopK, "TOPK_V2", PlanTopK, 2},
      Definition{kOneHot, "ONE_HOT", PlanOneHot, 4, Holds<AxisOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
