#include "compiler/edges.h"

#include "model/tvn.h"

namespace trinity::model {
namespace {

// Describes the same real numbers in another 8-bit type.
Form InType(Form form, ElementType type) {
  const int32_t steps = form.zero_point - form.coding().lowest();
  form.type = type;
  form.zero_point = form.coding().lowest() + steps;
  return form;
}

// What the application gives or takes for a tensor of the model.
Result<Form> OuterForm(const Form& form, const CompileOptions& options) {
  if (form.elements() == 0) {
    return Unfit("an input or output of shape {} has no elements", ShapeText(form.shape));
  }
  if (!options.qasymm8_edges) return form;
  if (form.has_8_bits()) return InType(form, ElementType::kUint8);
  if (form.type == ElementType::kInt16 && form.zero_point == 0) return form;
  return Fail(kNoQasymm8Form, "an edge of type {} has no QASYMM8 form", NameOf(form.type));
}

Result<Value> ConvertSign(Emitter& emitter, const Value& value, const Form& form) {
  if (value.type == form.type) return value;
  std::array<uint8_t, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = byte ^ 0x80;
  Value result = TRY(emitter.NewValue(form));
  TRY(emitter.Emit(
      Opcode::kRescale, Lookup{value.elements()},
      {.input = value, .weights = emitter.NewConstant(BytesOf(table)), .output = result}));
  return result;
}

// The chip's own two types, which are all that onert loads, wherever they have the same bytes.
data_type EdgeTypeOf(const Form& form, const CompileOptions& options) {
  if (form.scale > 0 || options.qasymm8_edges) {
    if (form.type == ElementType::kUint8) return DATA_TYPE_QASYMM8;
    if (form.type == ElementType::kInt16 && form.zero_point == 0) return DATA_TYPE_QSYMM16;
  }
  return DataTypeOf(form.type);
}

TensorInfo InfoOf(const Form& form, Side side, const CompileOptions& options) {
  TensorInfo info{.side = side,
                  .type = EdgeTypeOf(form, options),
                  .layout = options.triv2_layout ? DATA_LAYOUT_TRIV2 : DATA_LAYOUT_NHWC,
                  .zero_point = form.zero_point,
                  .scale = form.scale,
                  .tops = options.tops};
  // The last axes line up. Any before the last four join the first.
  for (int64_t i = 0; i < form.rank(); ++i) {
    info.dims[std::max<int64_t>(i + MAX_RANK - form.rank(), 0)] *= form.shape[i];
  }
  return info;
}

bool IsDense(const TensorInfo& info) { return ChannelGroup(info) == info.dims[3]; }

// [batch][channel group][pixel][channel].
Dims GroupedShape(const TensorInfo& info) {
  const int64_t group = ChannelGroup(info);
  return {info.dims[0], (info.dims[3] + group - 1) / group, int64_t{info.dims[1]} * info.dims[2],
          group};
}

// Copies from `grouped` for an input, and to it for an output: the whole groups, and then the rest.
Status ConvertLayout(Emitter& emitter, const TensorInfo& info, const Value& dense,
                     const Value& grouped) {
  const int64_t channels = info.dims[3];
  const int64_t group = ChannelGroup(info);
  const View stored = View::Dense(grouped.shape);
  const View plain{grouped.shape, {grouped.shape[2] * channels, group, channels, 1}};
  for (const bool rest : {false, true}) {
    const auto part = [&](const View& view) {
      if (rest) return view.Sliced(1, channels / group, 1).Sliced(3, 0, channels % group);
      return view.Sliced(1, 0, channels / group);
    };
    constexpr Opcode kOpcode = Opcode::kConvertFormat;
    TRY(info.side == Side::kInput
            ? emitter.Move(kOpcode, grouped, part(stored), dense, part(plain))
            : emitter.Move(kOpcode, dense, part(plain), grouped, part(stored)));
  }
  return {};
}

}  // namespace

data_type DataTypeOf(ElementType type) {
  using enum ElementType;
  if (type == kInt8) return DATA_TYPE_INT8;
  if (type == kUint8 || type == kBool) return DATA_TYPE_UINT8;
  if (type == kInt16) return DATA_TYPE_INT16;
  if (type == kInt32) return DATA_TYPE_INT32;
  return type == kInt64 ? DATA_TYPE_INT64 : DATA_TYPE_FLOAT32;
}

Result<Value> Edges::AddInput(const Form& form) const {
  const Value value = TRY(emitter.NewValue(TRY(OuterForm(form, options))));
  TensorInfo info = InfoOf(value, Side::kInput, options);
  Value stored = value;
  if (!IsDense(info)) {
    stored = TRY(emitter.NewValue(value.WithShape(GroupedShape(info))));
    TRY(ConvertLayout(emitter, info, value, stored));
  }
  info.segment = builder.GiveSegment(stored.address);
  AddTensor(meta, info);
  return ConvertSign(emitter, value, form);
}

Status Edges::AddOutput(Value value) const {
  value = TRY(ConvertSign(emitter, value, TRY(OuterForm(value, options))));
  TensorInfo info = InfoOf(value, Side::kOutput, options);
  if (!IsDense(info)) {
    const Value grouped = TRY(emitter.NewValue(value.WithShape(GroupedShape(info))));
    if (grouped.bytes() != value.bytes()) {
      TRY(emitter.Fill(Opcode::kConvertFormat, emitter.NewScalar(value, 0), grouped));
    }
    TRY(ConvertLayout(emitter, info, value, grouped));
    value = grouped;
  }
  info.segment = builder.GiveSegment(TRY(emitter.Separate(value)).address);
  AddTensor(meta, info);
  return {};
}

}  // namespace trinity::model
