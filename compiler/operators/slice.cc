// Operators that take tensors apart or join them. Each part is one strided copy.
#include <bit>
#include <cmath>
#include <numeric>

#include "compiler/operators/byte_table.h"
#include "compiler/operators/definitions.h"

namespace trinity::model {
namespace {

Result<Plan> PlanSlice(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Dims begin = TRY(op.Integers(1));
  const Dims size = TRY(op.Integers(2));
  TRY(RequireRank(input, std::ssize(begin)));
  TRY(RequireRank(input, std::ssize(size)));
  View view = View::Dense(input.shape);
  for (size_t i = 0; i < begin.size(); ++i) {
    const int64_t count = size[i] == -1 ? input.shape[i] - begin[i] : size[i];
    if (begin[i] < 0 || count < 0 || begin[i] + count > input.shape[i]) {
      return Unfit("the slice leaves axis {} of its input", i);
    }
    view = view.Sliced(i, begin[i], count);
  }
  return Rearranged(Opcode::kStridedSlice, view, view.shape);
}

// One axis of a slice as Python writes it.
View SliceAxis(const View& view, size_t axis, std::optional<int64_t> begin,
               std::optional<int64_t> end, int64_t step, bool end_is_offset) {
  const int64_t size = view.shape[axis];
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto place = [&](int64_t i) { return std::clamp(i < 0 ? i + size : i, lowest, highest); };
  int64_t first = step > 0 ? lowest : highest;
  int64_t stop = step > 0 ? highest : lowest;
  if (begin) first = place(*begin);
  if (end) stop = place(*end + (end_is_offset ? first : 0));
  const int64_t count = (stop - first + step + (step > 0 ? -1 : 1)) / step;
  return view.Sliced(axis, first, std::max<int64_t>(count, 0), step);
}

Result<Plan> PlanStridedSlice(const Operator& op) {
  const Form input = TRY(op.MovedInput());
  const Dims begin = TRY(op.Integers(1));
  const Dims end = TRY(op.Integers(2));
  const Dims steps = TRY(op.Integers(3));
  const size_t entries = begin.size();
  if (end.size() != entries || steps.size() != entries || entries > 2 * kMaxRank ||
      std::ranges::count(steps, 0) != 0) {
    return Unfit("its begin, end and strides do not agree, or a stride is 0");
  }
  const auto options = op.options<StridedSliceOptions>();
  View view = View::Dense(input.shape);
  Dims shape;
  size_t axis = 0;
  const auto keep_whole_axes = [&](int64_t all_but) {
    while (std::cmp_less(axis, input.rank() - all_but)) shape.push_back(input.shape[axis++]);
  };
  for (size_t i = 0; i < entries; ++i) {
    const auto has = [i](uint32_t mask) { return (mask >> i & 1) != 0; };
    if (has(options.ellipsis_mask)) {
      keep_whole_axes(std::popcount((~options.new_axis_mask & ((1U << entries) - 1)) >> (i + 1)));
      continue;
    }
    if (has(options.new_axis_mask)) {
      shape.push_back(1);
      continue;
    }
    TRY(AxisOf(static_cast<int64_t>(axis), input.rank()));
    if (has(options.shrink_mask)) {
      const size_t position =
          TRY(AxisOf(has(options.begin_mask) ? 0 : begin[i], input.shape[axis]));
      view = view.Sliced(axis++, static_cast<int64_t>(position), 1);
      continue;
    }
    view = SliceAxis(view, axis, has(options.begin_mask) ? std::nullopt : std::optional(begin[i]),
                     has(options.end_mask) ? std::nullopt : std::optional(end[i]), steps[i],
                     options.end_is_offset);
    shape.push_back(view.shape[axis++]);
  }
  keep_whole_axes(0);
  return Rearranged(Opcode::kStridedSlice, view, shape);
}

Result<Plan> SplitInto(const Operator& op, size_t input, int64_t given_axis, Dims sizes,
                       bool drops_axis) {
  const Form whole = TRY(op.Input(input));
  const size_t axis = TRY(AxisOf(given_axis, whole.rank()));
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = whole.shape[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  if (sizes.empty() || sizes.size() != op.node.outputs.size() || std::ranges::min(sizes) < 0 ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != whole.shape[axis]) {
    return Unfit("its {} outputs do not divide an axis of {}", op.node.outputs.size(),
                 whole.shape[axis]);
  }
  Plan plan;
  for (const int64_t size : sizes) {
    TRY(op.OutputLike({{}, whole.type}, plan.shapes.size()));
    Dims& shape = plan.shapes.emplace_back(whole.shape);
    shape[axis] = size;
    if (drops_axis) shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  }
  plan.emit = [=](Emitter& out) -> Status {
    int64_t first = 0;
    for (size_t i = 0; i < sizes.size(); first += sizes[i++]) {
      const View part = View::Dense(whole.shape).Sliced(axis, first, sizes[i]);
      TRY(out.Define(TRY(out.Gather(Opcode::kStridedSlice, out.Input(input), part)), i));
    }
    return {};
  };
  return plan;
}

Result<Plan> PlanSplit(const Operator& op) {
  const Form input = TRY(op.Input(1));
  const int64_t axis = TRY(op.Integer(0));
  const int64_t parts = std::max<int64_t>(std::ssize(op.node.outputs), 1);
  const int64_t size = input.shape[TRY(AxisOf(axis, input.rank()))];
  return SplitInto(op, 1, axis, Dims(parts, size / parts), false);
}

Result<Plan> PlanSplitBySizes(const Operator& op) {
  const int64_t axis = TRY(op.Integer(2));
  return SplitInto(op, 0, axis, TRY(op.Integers(1)), false);
}

Result<Plan> PlanUnpack(const Operator& op) {
  return SplitInto(op, 0, op.options<AxisOptions>().axis, Dims(op.node.outputs.size(), 1), true);
}

// Gives a part of 8 bits the quantization of the whole, in the reference's single precision. Wider
// numbers it copies as they are.
Result<Value> CodedLikeWhole(Emitter& out, const Value& part, const Form& whole) {
  if (!part.has_8_bits() || part.CodedLike(whole) || part.elements() == 0) return part;
  if (!part.has_scale || whole.scale == 0) return Fail(kNotQuantized, "a tensor has no scale");
  const float ratio = part.scale * (1 / whole.scale);
  const float bias = static_cast<float>(-part.zero_point) * ratio;
  const Bytes table = TableOf({part.coding().is_signed}, whole.encoding(), [&](int32_t stored) {
    return WholeSteps(std::fma(static_cast<float>(stored), ratio, bias));
  });
  Value result = TRY(out.NewValue(whole.WithShape(part.shape)));
  TRY(out.Emit(Opcode::kRescale, Lookup{part.elements()},
               {.input = part, .weights = out.NewConstant(table), .output = result}));
  return result;
}

Result<Plan> Joined(const Operator& op, int64_t given_axis, bool adds_axis) {
  const Form output = TRY(op.Output());
  Dims shape = TRY(op.Input(0)).shape;
  const size_t axis = TRY(AxisOf(given_axis, std::ssize(shape) + (adds_axis ? 1 : 0)));
  const auto position = static_cast<ptrdiff_t>(axis);
  if (adds_axis) shape.insert(shape.begin() + position, 1);
  shape[axis] = 0;
  Dims sizes;
  for (size_t i = 0; i < op.node.inputs.size(); ++i) {
    Form part = TRY(op.Input(i));
    TRY(RequireSameType(part, output));
    TRY(RequireRank(part, std::ssize(shape) - (adds_axis ? 1 : 0)));
    if (adds_axis) part.shape.insert(part.shape.begin() + position, 1);
    sizes.push_back(std::exchange(part.shape[axis], shape[axis]));
    if (part.shape != shape) return Unfit("its inputs' shapes differ on more than the joined axis");
    shape[axis] += sizes.back();
  }
  auto emit = [=](Emitter& out) -> Status {
    int64_t first = 0;
    for (size_t i = 0; i < sizes.size(); first += sizes[i++]) {
      const View to = View::Dense(shape).Sliced(axis, first, sizes[i]);
      const Value part = TRY(CodedLikeWhole(out, out.Input(i), output));
      TRY(out.Move(Opcode::kConcatenate, part, View::Dense(to.shape), out.Output(), to));
    }
    return {};
  };
  return Plan{{shape}, std::move(emit)};
}

Result<Plan> PlanConcatenation(const Operator& op) {
  // The reference joins scalars into a list.
  return Joined(op, op.options<AxisOptions>().axis, TRY(op.Input(0)).rank() == 0);
}

Result<Plan> PlanPack(const Operator& op) {
  return Joined(op, op.options<AxisOptions>().axis, true);
}

}  // namespace

Definitions SliceDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kSlice, "SLICE", PlanSlice, 3},
      Definition{kStridedSlice, "STRIDED_SLICE", PlanStridedSlice, 4, Holds<StridedSliceOptions>},
      Definition{kSplit, "SPLIT", PlanSplit, 2},
      Definition{kSplitV, "SPLIT_V", PlanSplitBySizes, 3},
      Definition{kUnpack, "UNPACK", PlanUnpack, 1, Holds<AxisOptions>},
      Definition{kConcatenation, "CONCATENATION", PlanConcatenation, kAnyNumber,
                 Holds<AxisOptions>},
      Definition{kPack, "PACK", PlanPack, kAnyNumber, Holds<AxisOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
