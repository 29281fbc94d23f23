#include "compiler/operators/filter.h"

#include <cmath>

#include "compiler/operators/quantization.h"

namespace trinity::model {
namespace {

// TensorFlow Lite's kernels take fewer forms of weights than the arithmetic on real numbers has.
Status CheckType(const Filter& filter, bool is_real) {
  using enum ElementType;
  const ElementType type = filter.weights.type;
  if (is_real && type == kInt16 && filter.input.type == kInt16) {
    if (filter.input.zero_point == 0 && filter.output.zero_point == 0) return {};
    return Unfit("it has weights of int16, and an input or output with a zero point");
  }
  if (type == (filter.input.type == kUint8 ? kUint8 : kInt8)) return {};
  return Unfit("it has weights of {} for an input of {}", NameOf(type), NameOf(filter.input.type));
}

Status CheckScales(const Filter& filter, int32_t axis, bool is_real) {
  const Tensor& weights = filter.weights;
  const size_t count = weights.scale_count();
  const bool is_symmetric = weights.type == ElementType::kInt16 ||
                            (weights.type == ElementType::kInt8 && filter.has_precise_scales);
  if (weights.type == ElementType::kUint8 && is_real && count > 1 &&
      weights.zero_points.size() != count * sizeof(int64_t)) {
    return Unfit("its weights have not one zero point for each scale");
  }
  if (count != 1 && ((weights.type != ElementType::kInt8 && !is_real) ||
                     std::cmp_not_equal(count, filter.channels) || weights.scale_axis != axis)) {
    return Unfit("its weights have {} scales for {} channels", count, filter.channels);
  }
  for (size_t c = 0; c < count; ++c) {
    const float scale = weights.scale(c);
    if (!(scale >= 0)) return Unfit("its weights have the scale {}", scale);
    const int64_t zero_point = weights.zero_point(c);
    const int32_t lowest = filter.excess() - 128;
    if (is_symmetric ? zero_point != 0 : zero_point < lowest || zero_point > lowest + 255) {
      return Unfit("its weights have the zero point {}", zero_point);
    }
  }
  return {};
}

Status ReadBias(const Operator& op, const Filter::Roles& roles, Filter& filter) {
  using enum ElementType;
  const bool wide = filter.input.type == kInt16;
  ElementType type = roles.bias_type.value_or(wide ? kInt64 : kInt32);
  if (op.Has(roles.bias)) {
    filter.bias = *TRY(op.Constant(roles.bias));
    type = filter.bias->type;
    if (Elements(filter.bias->shape) != filter.channels) {
      return Unfit("its bias is not {} values", filter.channels);
    }
  }
  if (type != kInt32 && (type != kInt64 || !wide)) return Unfit("its bias is {}", NameOf(type));
  if (type == kInt64 || filter.weights.type == kInt16 ||
      (wide && roles.kind == Filter::Kind::kDepthwise)) {
    filter.accumulator = Accumulator::k64Bits;
  }
  return {};
}

template <class Header>
Header HeaderOf(const Filter& filter, size_t first_channel, size_t lanes) {
  Header header{};
  // The vector kernels are quickest if every lane shifts right, so idle ones do too.
  header.shift.fill(-1);
  for (size_t lane = 0; lane < lanes; ++lane) {
    const Scale scale = filter.ScaleAt(first_channel + lane);
    header.bias[lane] = static_cast<decltype(+header.bias[0])>(filter.BiasAt(first_channel + lane));
    header.multiplier[lane] = scale.multiplier;
    if (scale.multiplier != 0) header.shift[lane] = static_cast<int8_t>(scale.shift);
  }
  return header;
}

// The output channels that one instruction computes.
struct ChannelRange {
  size_t begin;
  size_t end;
};

// Writes panels in pieces of a bounded size.
class PanelWriter {
 public:
  PanelWriter(const Filter& filter, const WeightOrder& order, const ByteSink& sink)
      : filter_(filter), order_(order), sink_(sink) {}

  template <class Header>
  Status Write(ChannelRange channels, size_t depth) {
    const size_t length = depth / order_.runs;
    for (size_t channel = channels.begin; channel < channels.end; channel += kPanelChannels) {
      const size_t lanes = std::min<size_t>(kPanelChannels, channels.end - channel);
      const auto header = HeaderOf<Header>(filter_, channel, lanes);
      std::memcpy(TRY(Extend(sizeof header)), &header, sizeof header);
      for (size_t run = 0; run < order_.runs; ++run) {
        for (size_t first = 0; first < length; first += kRowsAtOnce) {
          TRY(AddRows(channel, lanes, run, first, std::min(kRowsAtOnce, length - first)));
        }
      }
    }
    return sink_(piece_);
  }

 private:
  static constexpr size_t kRowsAtOnce = 1024;
  static constexpr size_t kPieceBytes = 256 << 10;

  // Adds zeros to the piece, and returns the first.
  Result<std::byte*> Extend(size_t bytes) {
    if (piece_.size() >= kPieceBytes) {
      TRY(sink_(piece_));
      piece_.clear();
    }
    piece_.resize(piece_.size() + bytes);
    return &piece_[piece_.size() - bytes];
  }

  Status AddRows(size_t channel, size_t lanes, size_t run, size_t first, size_t count) {
    if (filter_.weights.type == ElementType::kInt16) {
      return AddRowsOf<uint16_t>(channel, lanes, run, first, count);
    }
    return AddRowsOf<uint8_t>(channel, lanes, run, first, count);
  }

  template <class Bits>
  Status AddRowsOf(size_t channel, size_t lanes, size_t run, size_t first, size_t count) {
    std::byte* rows = TRY(Extend(count * kPanelChannels * sizeof(Bits)));
    const auto flip = static_cast<Bits>(filter_.excess());
    for (size_t lane = 0; lane < lanes; ++lane) {
      const auto zero = static_cast<Bits>(filter_.ZeroPointAt(channel + lane) + flip);
      const std::optional<size_t> start = order_.start(channel + lane, run);
      const size_t stride = start ? order_.stride : 0;
      const std::byte* source =
          start ? &filter_.weights.data[(*start + first * stride) * sizeof(Bits)]
                : BytesOf(zero).data();
      for (size_t k = 0; k < count; ++k) {
        Bits weight = 0;
        std::memcpy(&weight, source + k * stride * sizeof weight, sizeof weight);
        weight ^= flip;
        std::memcpy(rows + (k * kPanelChannels + lane) * sizeof weight, &weight, sizeof weight);
      }
    }
    return {};
  }

  const Filter& filter_;
  const WeightOrder& order_;
  const ByteSink& sink_;
  Bytes piece_;
};

template <class Header>
ByteSource PanelsOf(const Filter& filter, const WeightOrder& order, ChannelRange channels,
                    size_t depth) {
  return [=](const ByteSink& sink) {
    return PanelWriter(filter, order, sink).Write<Header>(channels, depth);
  };
}

// The panels and then the zero points of a ChannelConvolution.
ByteSource WithZeroPoints(ByteSource panels, const Filter& filter, ChannelRange channels) {
  return [=, panels = std::move(panels)](const ByteSink& sink) -> Status {
    TRY(panels(sink));
    Bytes zero_points(RoundUp(channels.end - channels.begin, kPanelChannels));
    for (size_t c = channels.begin; c < channels.end; ++c) {
      zero_points[c - channels.begin] = static_cast<std::byte>(filter.ZeroPointAt(c));
    }
    return sink(zero_points);
  };
}

// For an `op` with one group, or one for each channel, whose input has 8 bits or whose weights
// have 16. Its output channels are the filter's from `first_channel` on.
Status EmitUngrouped(Emitter& out, Opcode opcode, const WideConvolution& op, const Filter& filter,
                     const WeightOrder& order, size_t first_channel, Emitter::Values values) {
  const ChannelRange channels{first_channel, first_channel + op.output_channels};
  const uint32_t depthwise = op.groups > 1 ? 1 : 0;
  Operation operation;
  ByteSource weights;
  if (filter.weights.type == ElementType::kInt16) {
    // ONE's kernel keeps the results symmetric.
    const int32_t low = std::max(op.output.low, -INT16_MAX);
    operation = Int16Convolution{op.batch,           op.rows,   op.columns, op.input_channels,
                                 op.output_channels, depthwise, low,        op.output.high};
    weights = PanelsOf<WidePanelHeader>(filter, order, channels, op.depth());
  } else {
    Convolution narrow{op.batch,
                       op.rows,
                       op.columns,
                       op.input_channels,
                       op.output_channels,
                       depthwise,
                       values.input.coding(),
                       op.weight_zero_point,
                       ForBytes(op.output)};
    operation = narrow;
    weights = PanelsOf<PanelHeader>(filter, order, channels, op.depth());
    if (!filter.HasOneZeroPoint()) {
      narrow.weight_zero_point = 0;
      operation = ChannelConvolution{narrow};
      weights = WithZeroPoints(std::move(weights), filter, channels);
    }
  }
  values.weights = out.NewWeights(operation, std::move(weights));
  return out.Emit(opcode, operation, values);
}

// For weights that no instruction with groups takes.
Status EmitEachGroup(Emitter& out, Opcode opcode, const WideConvolution& op, const Filter& filter,
                     const WeightOrder& order, const Value& input, const Value& output) {
  WideConvolution part = op;
  part.groups = 1;
  part.input_channels /= op.groups;
  part.output_channels /= op.groups;
  const View inputs = View::Dense({input.elements() / op.input_channels, op.input_channels});
  const View outputs = View::Dense({output.elements() / op.output_channels, op.output_channels});
  for (int64_t group = 0; group < op.groups; ++group) {
    const View from = inputs.Sliced(1, group * part.input_channels, part.input_channels);
    const View to = outputs.Sliced(1, group * part.output_channels, part.output_channels);
    Emitter::Values values;
    values.input = TRY(out.Gather(Opcode::kStridedSlice, input, from));
    values.output = TRY(out.NewValue(output.WithShape(to.shape)));
    TRY(EmitUngrouped(out, opcode, part, filter, order, group * part.output_channels, values));
    TRY(out.Move(Opcode::kConcatenate, values.output, View::Dense(to.shape), output, to));
  }
  return {};
}

}  // namespace

int32_t Filter::ZeroPointAt(size_t channel) const {
  return static_cast<int32_t>(weights.zero_point(channel % weights.scale_count())) - excess();
}

bool Filter::HasOneZeroPoint() const {
  for (size_t c = 1; c < weights.scale_count(); ++c) {
    if (weights.zero_point(c) != weights.zero_point(0)) return false;
  }
  return true;
}

Scale Filter::ScaleAt(size_t channel) const {
  const float scale = weights.scale(channel % weights.scale_count());
  // The converter makes weights 0, with this scale, if one of their inputs has the scale 0.
  if (std::isinf(scale)) return {};
  const double product =
      has_precise_scales ? double{input.scale} * scale : double{input.scale * scale};
  return ScaleNear(product / output.scale);
}

int64_t Filter::BiasAt(size_t channel) const {
  return bias ? bias->integer(channel % channels) : 0;
}

Result<Filter> ReadFilter(const Operator& op, const Form& input, const Filter::Roles& roles) {
  Filter filter;
  filter.input = input;
  filter.output = TRY(op.OutputLike(input));
  filter.weights = *TRY(op.Operand(roles.weights));
  const Tensor& weights = filter.weights;
  const bool is_matrix = roles.kind == Filter::Kind::kMatrix;
  TRY(CheckType(filter, op.is_real()));
  TRY(RequireRank({weights.shape}, is_matrix ? 2 : 4));
  if (Elements(weights.shape) == 0) return Mismatch(filter);
  filter.channels = weights.shape[roles.channel_axis];
  // The reference forms the product in double precision only in its per-channel kernels.
  filter.has_precise_scales =
      weights.scale_count() != 1 || (weights.type == ElementType::kInt8 && !is_matrix);
  TRY(CheckScales(filter, roles.channel_axis, op.is_real()));
  // ONE's kernels do so only in the plain and depthwise convolutions of uint8 with one scale.
  if (op.is_real() && weights.type != ElementType::kInt8) {
    filter.has_precise_scales = weights.type == ElementType::kUint8 && weights.scale_count() == 1 &&
                                !is_matrix && op.node.kind != OperatorKind::kTransposeConv;
  }
  if (!filter.HasOneZeroPoint()) TRY(op.Constant(roles.weights));
  TRY(ReadBias(op, roles, filter));
  return filter;
}

WeightOrder WeightOrder::Strided(size_t channel_stride, size_t stride) {
  return {[=](size_t channel, size_t /*run*/) { return channel * channel_stride; }, 1, stride};
}

Status EmitConvolution(Emitter& out, Opcode opcode, WideConvolution op, const Filter& filter,
                       const WeightOrder& order, const Value& input, const Value& output) {
  op.input = input.wide_coding();
  op.weight_zero_point = filter.ZeroPointAt(0);
  op.accumulator = filter.accumulator;
  TRY(CheckOperation(op));
  const bool depthwise = op.groups == op.input_channels && op.groups == op.output_channels;
  const bool is_grouped = op.groups > 1 && !depthwise;
  const bool has_wide_form = filter.weights.type != ElementType::kInt16 && filter.HasOneZeroPoint();
  if (has_wide_form && (is_grouped || !input.has_8_bits())) {
    const Value panels = out.NewWeights(
        op, PanelsOf<WidePanelHeader>(filter, order, {0, op.output_channels}, op.depth()));
    return out.Emit(opcode, op, {.input = input, .weights = panels, .output = output});
  }
  if (is_grouped) return EmitEachGroup(out, opcode, op, filter, order, input, output);
  return EmitUngrouped(out, opcode, op, filter, order, 0, {.input = input, .output = output});
}

ByteSource PanelHeadersOf(const Filter& filter) {
  return PanelsOf<WidePanelHeader>(filter, {}, {0, static_cast<size_t>(filter.channels)}, 0);
}

Failure Mismatch(const Filter& filter) {
  return Unfit("weights of shape {} do not suit an input of shape {}",
               ShapeText(filter.weights.shape), ShapeText(filter.input.shape));
}

}  // namespace trinity::model
