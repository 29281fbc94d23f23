// Operators that take tensors apart or join them. Each part is one strided copy.
#include <bit>
#include <cmath>
#include <numeric>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

Status Extract(const Node& node, const Value& input, const View& view, const Dims& shape,
               size_t output = 0) {
  return node.Alias(TRY(Gather(node.builder, node.opcode, input, view)), shape, output);
}

Status LowerSlice(const Node& node) {
  const Value input = TRY(node.Input(0));
  const Dims begin = TRY(node.Integers(1));
  const Dims size = TRY(node.Integers(2));
  TRY(RequireRank(input, std::ssize(begin)));
  TRY(RequireRank(input, std::ssize(size)));
  View view = View::Dense(input.shape);
  for (size_t i = 0; i < begin.size(); ++i) {
    const int64_t count = size[i] == -1 ? input.shape[i] - begin[i] : size[i];
    if (begin[i] < 0 || begin[i] + count > input.shape[i]) {
      return Unfit("the slice leaves axis {} of its input", i);
    }
    view = view.Sliced(i, begin[i], count);
  }
  return Extract(node, input, view, view.shape);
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
  return view.Sliced(axis, first, (stop - first + step + (step > 0 ? -1 : 1)) / step, step);
}

Status LowerStridedSlice(const Node& node) {
  const Value input = TRY(node.Input(0));
  const Dims begin = TRY(node.Integers(1));
  const Dims end = TRY(node.Integers(2));
  const Dims steps = TRY(node.Integers(3));
  const size_t entries = begin.size();
  if (end.size() != entries || steps.size() != entries || entries > 2 * kMaxRank ||
      std::ranges::count(steps, 0) != 0) {
    return Unfit("its begin, end and strides do not agree, or a stride is 0");
  }
  const Options::SliceMasks& masks = node.options().masks;
  View view = View::Dense(input.shape);
  Dims shape;
  size_t axis = 0;
  const auto keep_whole_axes = [&](int64_t all_but) {
    while (std::cmp_less(axis, input.rank() - all_but)) shape.push_back(input.shape[axis++]);
  };
  for (size_t i = 0; i < entries; ++i) {
    const auto has = [i](uint32_t mask) { return (mask >> i & 1) != 0; };
    if (has(masks.ellipsis)) {
      keep_whole_axes(std::popcount((~masks.new_axis & ((1U << entries) - 1)) >> (i + 1)));
      continue;
    }
    if (has(masks.new_axis)) {
      shape.push_back(1);
      continue;
    }
    TRY(AxisOf(static_cast<int64_t>(axis), input.rank()));
    if (has(masks.shrink)) {
      const size_t position = TRY(AxisOf(has(masks.begin) ? 0 : begin[i], input.shape[axis]));
      view = view.Sliced(axis++, static_cast<int64_t>(position), 1);
      continue;
    }
    view = SliceAxis(view, axis, has(masks.begin) ? std::nullopt : std::optional(begin[i]),
                     has(masks.end) ? std::nullopt : std::optional(end[i]), steps[i],
                     masks.end_is_offset);
    shape.push_back(view.shape[axis++]);
  }
  keep_whole_axes(0);
  return Extract(node, input, view, shape);
}

Status Split(const Node& node, const Value& input, size_t axis, const Dims& sizes, bool drop_axis) {
  if (sizes.size() != node.op.outputs.size() ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != input.shape[axis] ||
      std::ranges::min(sizes) <= 0) {
    return Unfit("its {} outputs do not divide an axis of {}", node.op.outputs.size(),
                 input.shape[axis]);
  }
  int64_t first = 0;
  for (size_t i = 0; i < sizes.size(); first += sizes[i++]) {
    const View view = View::Dense(input.shape).Sliced(axis, first, sizes[i]);
    Dims shape = view.shape;
    if (drop_axis) shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    TRY(Extract(node, input, view, shape, i));
  }
  return {};
}

Status LowerSplit(const Node& node) {
  const Value input = TRY(node.Input(1));
  const size_t axis = TRY(node.AxisInput(0, input.rank()));
  const int64_t parts = std::max<int64_t>(std::ssize(node.op.outputs), 1);
  return Split(node, input, axis, Dims(parts, input.shape[axis] / parts), false);
}

Status LowerSplitV(const Node& node) {
  const Value input = TRY(node.Input(0));
  const size_t axis = TRY(node.AxisInput(2, input.rank()));
  Dims sizes = TRY(node.Integers(1));
  if (const auto rest = std::ranges::find(sizes, -1); rest != sizes.end()) {
    *rest = input.shape[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  return Split(node, input, axis, sizes, false);
}

Status LowerUnpack(const Node& node) {
  const Value input = TRY(node.Input(0));
  const size_t axis = TRY(AxisOf(node.options().axis, input.rank()));
  return Split(node, input, axis, Dims(node.op.outputs.size(), 1), true);
}

// Gives a part the quantization of the whole, in the reference's single precision.
Result<Value> Requantized(const Node& node, const Value& part, const Value& whole) {
  if (part.scale == whole.scale && part.zero_point == whole.zero_point) return part;
  if (part.scale == 0 || whole.scale == 0) return Fail(kNotQuantized, "a tensor has no scale");
  const float ratio = part.scale * (1 / whole.scale);
  const float bias = static_cast<float>(-part.zero_point) * ratio;
  ByteTable table;
  for (size_t byte = 0; byte < table.size(); ++byte) {
    const float steps =
        std::round(std::fma(static_cast<float>(part.coding().Raw(byte)), ratio, bias));
    table[byte] = whole.encoding().Encode(
        static_cast<int32_t>(steps >= -256 ? std::min(steps, 256.0F) : -256));
  }
  Value result = TRY(NewValue(node.builder, whole, part.shape));
  TRY(EmitLookup(node.builder, Opcode::kRescale, table, part, result));
  return result;
}

Status Join(const Node& node, bool new_axis) {
  if (node.options().activation != Activation::kNone) return Unfit("it has a fused activation");
  Dims shape = TRY(node.Input(0)).shape;
  const size_t axis = TRY(AxisOf(node.options().axis, std::ssize(shape) + (new_axis ? 1 : 0)));
  const auto position = static_cast<ptrdiff_t>(axis);
  if (new_axis) shape.insert(shape.begin() + position, 1);
  shape[axis] = 0;
  std::vector<Value> parts;
  for (size_t i = 0; i < node.op.inputs.size(); ++i) {
    Value part = TRY(node.Input(i));
    TRY(RequireRank(part, std::ssize(shape) - (new_axis ? 1 : 0)));
    if (new_axis) part.shape.insert(part.shape.begin() + position, 1);
    Dims others = part.shape;
    others[axis] = shape[axis];
    if (others != shape) return Unfit("its inputs' shapes differ on more than the joined axis");
    shape[axis] += part.shape[axis];
    parts.push_back(std::move(part));
  }
  const Value output = TRY(node.Output(shape));
  int64_t first = 0;
  for (const Value& part : parts) {
    TRY(RequireSameType(part, output));
    const View to = View::Dense(shape).Sliced(axis, first, part.shape[axis]);
    const Value source = TRY(Requantized(node, part, output));
    TRY(EmitCopy(node.builder, node.opcode, source, View::Dense(part.shape), output, to));
    first += part.shape[axis];
  }
  return {};
}

}  // namespace

std::span<const Lowering> SliceLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"SLICE", Opcode::kStridedSlice, LowerSlice},
      Lowering{"STRIDED_SLICE", Opcode::kStridedSlice, LowerStridedSlice},
      Lowering{"SPLIT", Opcode::kStridedSlice, LowerSplit},
      Lowering{"SPLIT_V", Opcode::kStridedSlice, LowerSplitV},
      Lowering{"UNPACK", Opcode::kStridedSlice, LowerUnpack},
      Lowering{"CONCATENATION", Opcode::kConcatenate,
               [](const Node& node) { return Join(node, false); }},
      Lowering{"PACK", Opcode::kConcatenate, [](const Node& node) { return Join(node, true); }},
  };
  return kLowerings;
}

}  // namespace trinity::model
