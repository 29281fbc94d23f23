#include "compiler/operators/filter.h"

#include <cmath>

#include "compiler/operators/quantization.h"

namespace trinity::model {
namespace {

Status CheckScales(const Filter& filter, int32_t axis) {
  const Tensor& weights = filter.weights;
  const size_t count = weights.scale_count();
  if (count != 1 && (weights.type != ElementType::kInt8 ||
                     std::cmp_not_equal(count, filter.channels) || weights.scale_axis != axis)) {
    return Unfit("its weights have {} scales for {} channels", count, filter.channels);
  }
  for (size_t c = 0; c < count; ++c) {
    const float scale = weights.scale(c);
    if (!(scale >= 0)) return Unfit("its weights have the scale {}", scale);
    const int64_t zero_point = weights.zero_point(c);
    const int32_t lowest = filter.excess() - 128;
    if (filter.has_precise_scales ? zero_point != 0
                                  : zero_point < lowest || zero_point > lowest + 255) {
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
  if (type == kInt64 || (wide && roles.kind == Filter::Kind::kDepthwise)) {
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

// Writes panels in pieces of a bounded size.
class PanelWriter {
 public:
  PanelWriter(const Filter& filter, const WeightOrder& order, const ByteSink& sink)
      : filter_(filter), order_(order), sink_(sink) {}

  template <class Header>
  Status Write(size_t channels, size_t depth) {
    const size_t length = depth / order_.runs;
    for (size_t channel = 0; channel < channels; channel += kPanelChannels) {
      const size_t lanes = std::min<size_t>(kPanelChannels, channels - channel);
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
    std::byte* rows = TRY(Extend(count * kPanelChannels));
    const auto flip = static_cast<std::byte>(filter_.excess());
    const auto zero = static_cast<std::byte>(filter_.weights.zero_point(0));
    for (size_t lane = 0; lane < lanes; ++lane) {
      const std::optional<size_t> start = order_.start(channel + lane, run);
      const size_t stride = start ? order_.stride : 0;
      const std::byte* source = start ? &filter_.weights.data[*start + first * stride] : &zero;
      for (size_t k = 0; k < count; ++k) {
        rows[k * kPanelChannels + lane] = source[k * stride] ^ flip;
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
ByteSource PanelsOf(const Filter& filter, const WeightOrder& order, size_t channels, size_t depth) {
  return [=](const ByteSink& sink) {
    return PanelWriter(filter, order, sink).Write<Header>(channels, depth);
  };
}

}  // namespace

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
  if (weights.type != (input.type == ElementType::kUint8 ? input.type : ElementType::kInt8)) {
    return Unfit("it has weights of {} for an input of {}", NameOf(weights.type),
                 NameOf(input.type));
  }
  TRY(RequireRank({weights.shape}, is_matrix ? 2 : 4));
  if (Elements(weights.shape) == 0) return Mismatch(filter);
  filter.channels = weights.shape[roles.channel_axis];
  // The reference forms the product in double precision only in its per-channel kernels.
  filter.has_precise_scales =
      weights.scale_count() != 1 || (weights.type == ElementType::kInt8 && !is_matrix);
  TRY(CheckScales(filter, roles.channel_axis));
  TRY(ReadBias(op, roles, filter));
  return filter;
}

WeightOrder WeightOrder::Strided(size_t channel_stride, size_t stride) {
  return {[=](size_t channel, size_t /*run*/) { return channel * channel_stride; }, 1, stride};
}

Status EmitConvolution(Emitter& out, Opcode opcode, WideConvolution op, const Filter& filter,
                       const WeightOrder& order, const Value& input, const Value& output) {
  op.input = input.wide_coding();
  op.weight_zero_point = static_cast<int32_t>(filter.weights.zero_point(0)) - filter.excess();
  op.accumulator = filter.accumulator;
  TRY(CheckOperation(op));
  const bool depthwise = op.groups == op.input_channels && op.groups == op.output_channels;
  if (!input.has_8_bits() || (op.groups > 1 && !depthwise)) {
    const Value panels = out.NewWeights(
        op, PanelsOf<WidePanelHeader>(filter, order, op.output_channels, op.depth()));
    return out.Emit(opcode, op, {.input = input, .weights = panels, .output = output});
  }
  const Convolution narrow{.batch = op.batch,
                           .rows = op.rows,
                           .columns = op.columns,
                           .input_channels = op.input_channels,
                           .output_channels = op.output_channels,
                           .depthwise = op.groups > 1 ? 1U : 0U,
                           .input = input.coding(),
                           .weight_zero_point = op.weight_zero_point,
                           .output = ForBytes(op.output)};
  const Value panels =
      out.NewWeights(narrow, PanelsOf<PanelHeader>(filter, order, op.output_channels, op.depth()));
  return out.Emit(opcode, narrow, {.input = input, .weights = panels, .output = output});
}

ByteSource PanelHeadersOf(const Filter& filter) {
  return PanelsOf<WidePanelHeader>(filter, {}, filter.channels, 0);
}

Failure Mismatch(const Filter& filter) {
  return Unfit("weights of shape {} do not suit an input of shape {}",
               ShapeText(filter.weights.shape), ShapeText(filter.input.shape));
}

}  // namespace trinity::model
