#include "model/compiler/value.h"

namespace trinity::model {
namespace {

struct Loop {
  int64_t count;
  int64_t source_stride;
  int64_t target_stride;
};

// In bytes, outermost first. Axes that continue one another become one loop.
std::vector<Loop> LoopsOf(const View& from, const View& to, int64_t element_size) {
  std::vector<Loop> loops;
  const auto add = [&](Loop inner) {
    if (!loops.empty() && loops.back().source_stride == inner.count * inner.source_stride &&
        loops.back().target_stride == inner.count * inner.target_stride) {
      inner.count *= loops.back().count;
      loops.pop_back();
    }
    loops.push_back(inner);
  };
  for (size_t i = 0; i < from.shape.size(); ++i) {
    if (from.shape[i] == 1) continue;
    add({from.shape[i], from.strides[i] * element_size, to.strides[i] * element_size});
  }
  if (element_size > 1) add({element_size, 1, 1});
  return loops;
}

}  // namespace

View View::Dense(const Dims& shape) {
  View view{shape, Dims(shape.size())};
  for (size_t i = 0; i < shape.size(); ++i) {
    view.strides[i] = Elements(std::span(shape).subspan(i + 1));
  }
  return view;
}

View View::Sliced(size_t axis, int64_t first, int64_t count, int64_t step) const {
  View view = *this;
  view.offset += first * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

View View::Permuted(const Dims& order) const {
  View view{.offset = offset};
  for (const int64_t axis : order) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

std::string ShapeText(const Dims& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  return shape.empty() ? "scalar" : text;
}

Status CheckShape(const Dims& shape, ElementType type) {
  if (shape.size() > kMaxRank) return Unfit("a tensor has a rank above {}", kMaxRank);
  if (std::ranges::any_of(shape, [](int64_t size) { return size <= 0; })) {
    return Unfit("a tensor of shape {} has no elements", ShapeText(shape));
  }
  if (std::cmp_greater(Elements(shape) * std::max<int64_t>(SizeOf(type), 1), kMaxElements)) {
    return Unfit("a tensor of shape {} passes the limit of 2 GiB", ShapeText(shape));
  }
  return {};
}

Result<Value> NewValue(ProgramBuilder& builder, const Value& like, const Dims& shape) {
  TRY(CheckShape(shape, like.type));
  Value value{
      .shape = shape, .type = like.type, .scale = like.scale, .zero_point = like.zero_point};
  value.address = builder.NewBuffer(value.bytes());
  return value;
}

Status EmitCopy(ProgramBuilder& builder, Opcode opcode, const Value& source, const View& from,
                const Value& target, const View& to) {
  if (source.type != target.type) {
    return Unfit("it would turn {} into {}", NameOf(source.type), NameOf(target.type));
  }
  const int64_t element_size = SizeOf(source.type);
  const std::vector<Loop> loops = LoopsOf(from, to, element_size);
  Copy copy;
  if (loops.size() > copy.axes.size()) {
    return Unfit("it rearranges more than {} axes", copy.axes.size());
  }
  int64_t lowest = from.offset * element_size;
  for (size_t i = copy.axes.size() - loops.size(); const Loop& loop : loops) {
    copy.axes[i++] = {static_cast<uint32_t>(loop.count), static_cast<int32_t>(loop.source_stride),
                      static_cast<uint32_t>(loop.target_stride)};
    lowest += (loop.count - 1) * std::min<int64_t>(loop.source_stride, 0);
  }
  const Address input{source.address.segment, static_cast<uint32_t>(lowest)};
  const Address output{target.address.segment, static_cast<uint32_t>(to.offset * element_size)};
  return builder.Emit({opcode, copy, {input, {}, {}, output}});
}

Result<Value> Gather(ProgramBuilder& builder, Opcode opcode, const Value& source,
                     const View& from) {
  Value target = TRY(NewValue(builder, source, from.shape));
  TRY(EmitCopy(builder, opcode, source, from, target, View::Dense(from.shape)));
  return target;
}

Status EmitFill(ProgramBuilder& builder, Opcode opcode, const Value& filler, const Value& target) {
  const Dims all{target.elements()};
  return EmitCopy(builder, opcode, filler, {all, {0}}, target, View::Dense(all));
}

Result<Value> ZeroLike(ProgramBuilder& builder, const Value& like) {
  const int64_t zero = like.zero_point;
  return Value{.address = TRY(builder.NewConstant(BytesOf(zero).first(SizeOf(like.type)))),
               .type = like.type};
}

Status EmitLookup(ProgramBuilder& builder, Opcode opcode, const ByteTable& table,
                  const Value& source, const Value& target) {
  const Address weights = TRY(builder.NewConstant(BytesOf(table)));
  return builder.Emit(
      {opcode, Lookup{source.elements()}, {source.address, {}, weights, target.address}});
}

}  // namespace trinity::model
