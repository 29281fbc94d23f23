#include "model/compiler/edges.h"

#include "model/tvn.h"

namespace trinity::model {
namespace {

// The 8-bit tensor that a QASYMM8 edge stands for.
Result<Value> QuantizedForm(const Value& value) {
  Value result = value.quantized != nullptr ? *value.quantized : value;
  if (SizeOf(result.type) != 1) {
    return Unfit("an edge of type {} has no QASYMM8 form; compile without --io qasymm8",
                 NameOf(value.type));
  }
  result.shape = value.shape;
  return result;
}

// Describes the same real numbers in another 8-bit type.
Value InType(Value value, ElementType type) {
  const int32_t steps = value.zero_point - value.coding().lowest();
  value.type = type;
  value.zero_point = value.coding().lowest() + steps;
  return value;
}

Result<Value> ConvertSign(ProgramBuilder& builder, const Value& value, ElementType type) {
  if (value.type == type) return value;
  ByteTable table;
  for (size_t byte = 0; byte < table.size(); ++byte) table[byte] = byte ^ 0x80;
  Value result = TRY(NewValue(builder, InType(value, type), value.shape));
  TRY(EmitLookup(builder, Opcode::kRescale, table, value, result));
  return result;
}

TensorInfo InfoOf(const Value& value, Side side, const CompileOptions& options) {
  TensorInfo info{.side = side,
                  .type = options.qasymm8_edges ? DATA_TYPE_QASYMM8 : DataTypeOf(value.type),
                  .layout = options.triv2_layout ? DATA_LAYOUT_TRIV2 : DATA_LAYOUT_NHWC,
                  .zero_point = value.zero_point,
                  .scale = value.scale,
                  .tops = options.tops};
  // The last axes line up. Any before the last four join the first.
  for (int64_t i = 0; i < value.rank(); ++i) {
    info.dims[std::max<int64_t>(i + MAX_RANK - value.rank(), 0)] *= value.shape[i];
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
Status ConvertLayout(ProgramBuilder& builder, const TensorInfo& info, const Value& dense,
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
    if (Elements(part(plain).shape) == 0) continue;
    constexpr Opcode kOpcode = Opcode::kConvertFormat;
    TRY(info.side == Side::kInput
            ? EmitCopy(builder, kOpcode, grouped, part(stored), dense, part(plain))
            : EmitCopy(builder, kOpcode, dense, part(plain), grouped, part(stored)));
  }
  return {};
}

}  // namespace

data_type DataTypeOf(ElementType type) {
  using enum ElementType;
  if (type == kInt8) return DATA_TYPE_INT8;
  if (type == kUint8) return DATA_TYPE_UINT8;
  if (type == kInt32) return DATA_TYPE_INT32;
  return type == kInt64 ? DATA_TYPE_INT64 : DATA_TYPE_FLOAT32;
}

Result<Value> Edges::AddInput(const Value& wanted) {
  const Value inner = options_.qasymm8_edges ? TRY(QuantizedForm(wanted)) : wanted;
  const Value outer = options_.qasymm8_edges ? InType(inner, ElementType::kUint8) : inner;
  Value value = TRY(NewValue(builder_, outer, wanted.shape));
  TensorInfo info = InfoOf(value, Side::kInput, options_);
  Value stored = value;
  if (!IsDense(info)) {
    stored = TRY(NewValue(builder_, value, GroupedShape(info)));
    TRY(ConvertLayout(builder_, info, value, stored));
  }
  info.segment = builder_.GiveSegment(stored.address);
  AddTensor(meta_, info);

  value = TRY(ConvertSign(builder_, value, inner.type));
  if (value.type == wanted.type) return value;
  // The model's own QUANTIZE looks through this, and both then fall away.
  Value real = TRY(NewValue(builder_, wanted, wanted.shape));
  real.quantized = std::make_shared<Value>(value);
  TRY(builder_.Emit({Opcode::kRescale,
                     Dequantize{value.elements(), value.scale, value.coding()},
                     {value.address, {}, {}, real.address}}));
  return real;
}

Status Edges::AddOutput(Value value) {
  if (options_.qasymm8_edges) {
    value = TRY(ConvertSign(builder_, TRY(QuantizedForm(value)), ElementType::kUint8));
  }
  TensorInfo info = InfoOf(value, Side::kOutput, options_);
  if (!IsDense(info)) {
    const Value grouped = TRY(NewValue(builder_, value, GroupedShape(info)));
    if (grouped.bytes() != value.bytes()) {
      const Value zero = TRY(ZeroLike(builder_, {.type = value.type}));
      TRY(EmitFill(builder_, Opcode::kConvertFormat, zero, grouped));
    }
    TRY(ConvertLayout(builder_, info, value, grouped));
    value = grouped;
  } else if (!builder_.IsScratch(value.address)) {
    // It is already an input, a constant or another output.
    value = TRY(Gather(builder_, Opcode::kReshape, value, View::Dense(value.shape)));
  }
  info.segment = builder_.GiveSegment(value.address);
  AddTensor(meta_, info);
  return {};
}

}  // namespace trinity::model
