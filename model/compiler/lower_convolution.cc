// Every operator with weights becomes the one Convolution instruction.
#include <cmath>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

// Weights as [output channel][depth], with the bias and scale of each channel.
struct Filter {
  Dims shape;  // as in the file
  ByteView weights;
  size_t channel_stride = 0;
  size_t depth_stride = 1;
  std::byte flip{};  // turns a weight into int8
  int32_t zero_point = 0;
  std::vector<int32_t> biases;
  std::vector<Scale> scales;

  int64_t channels() const { return std::ssize(scales); }
};

enum class FilterKind { kConvolution, kDepthwise, kMatrix };

Result<std::vector<Scale>> ReadScales(const Tensor& weights, FilterKind kind, const Value& input,
                                      const Value& output) {
  const int32_t axis = kind == FilterKind::kDepthwise ? 3 : 0;
  const size_t channels = weights.shape[axis];
  const bool is_int8 = weights.type == ElementType::kInt8;
  const bool per_channel = weights.scale_count() != 1;
  if (per_channel &&
      (!is_int8 || weights.scale_count() != channels || weights.scale_axis != axis)) {
    return Unfit("its weights have {} scales for {} channels", weights.scale_count(), channels);
  }
  // The reference forms the product in double precision only in its per-channel kernels.
  const bool precise = per_channel || (is_int8 && kind != FilterKind::kMatrix);
  std::vector<Scale> scales;
  for (size_t c = 0; c < channels; ++c) {
    const float scale = weights.scale(per_channel ? c : 0);
    if (!std::isfinite(scale) || scale < 0) return Unfit("its weights have the scale {}", scale);
    if (precise && weights.zero_point(c) != 0) return Unfit("its int8 weights have a zero point");
    const double product = precise ? double{input.scale} * scale : double{input.scale * scale};
    scales.push_back(ScaleOf(product / output.scale));
  }
  return scales;
}

Result<std::vector<int32_t>> ReadBiases(const Node& node, size_t input, int64_t channels) {
  std::vector<int32_t> biases(channels);
  if (!node.Has(input)) return biases;
  const Tensor& tensor = *TRY(node.Constant(input));
  if (tensor.type != ElementType::kInt32 || Elements(tensor.shape) != channels) {
    return Unfit("its bias is not {} int32 values", channels);
  }
  std::memcpy(biases.data(), tensor.data.data(), tensor.data.size());
  return biases;
}

Result<Filter> ReadFilter(const Node& node, FilterKind kind, const Value& input,
                          size_t bias_input) {
  const Tensor& weights = *TRY(node.Constant(1));
  const Value output = TRY(node.QuantizedOutput({}));
  TRY(RequireSameType(input, output));
  TRY(RequireSameType(input, {.type = weights.type}));
  TRY(RequireRank({.shape = weights.shape}, kind == FilterKind::kMatrix ? 2 : 4));
  TRY(CheckShape(weights.shape, weights.type));
  const Coding coding = input.coding();
  const int64_t zero_point = weights.zero_point(0);
  if (zero_point < coding.lowest() || zero_point > coding.highest()) {
    return Unfit("its weights have the zero point {}", zero_point);
  }
  const int32_t excess = coding.lowest() + 128;
  Filter filter{.shape = weights.shape,
                .weights = weights.data,
                .flip = static_cast<std::byte>(excess),
                .zero_point = static_cast<int32_t>(zero_point) - excess};
  filter.scales = TRY(ReadScales(weights, kind, input, output));
  filter.biases = TRY(ReadBiases(node, bias_input, filter.channels()));
  const bool depthwise = kind == FilterKind::kDepthwise;
  filter.channel_stride = depthwise ? 1 : weights.data.size() / filter.channels();
  filter.depth_stride = depthwise ? filter.channels() : 1;
  return filter;
}

Bytes PackPanels(const Convolution& op, const Filter& filter, size_t first_channel) {
  Bytes packed(op.panels() * op.panel_bytes());
  for (size_t panel = 0; panel < op.panels(); ++panel) {
    std::byte* start = packed.data() + panel * op.panel_bytes();
    PanelHeader header{};
    // The vector kernels are quickest if every lane shifts right, so idle ones do too.
    header.shift.fill(-1);
    const size_t lanes =
        std::min<size_t>(kPanelChannels, op.output_channels - panel * kPanelChannels);
    for (size_t lane = 0; lane < lanes; ++lane) {
      const size_t channel = first_channel + panel * kPanelChannels + lane;
      const Scale scale = filter.scales[channel];
      header.bias[lane] = filter.biases[channel];
      header.multiplier[lane] = scale.multiplier;
      if (scale.multiplier != 0) header.shift[lane] = static_cast<int8_t>(scale.shift);
      const std::byte* weights = filter.weights.data() + channel * filter.channel_stride;
      for (size_t k = 0, depth = op.depth(); k < depth; ++k) {
        start[sizeof header + k * kPanelChannels + lane] =
            weights[k * filter.depth_stride] ^ filter.flip;
      }
    }
    std::memcpy(start, &header, sizeof header);
  }
  return packed;
}

// `op` brings the geometry, and the rest is filled in here.
Status EmitConvolution(const Node& node, Convolution op, const Filter& filter, const Value& input,
                       const Value& output, size_t first_channel = 0) {
  op.input = input.coding();
  op.weight_zero_point = filter.zero_point;
  op.output = TRY(node.Activated(output));
  TRY(CheckOperation(op));
  TRY(node.builder.CheckRoomForConstant(SpansOf(op)[kWeights]));
  return node.Emit(op, input, output, PackPanels(op, filter, first_channel));
}

// Works out the window. If PAD made the input, that padding joins the window's own, and `input`
// becomes the picture inside.
Result<Convolution> PlanWindow(const Node& node, const Filter& filter, Value& input) {
  TRY(RequireRank(input, 4));
  const Options& options = node.options();
  Convolution op{.batch = static_cast<uint32_t>(input.shape[0]),
                 .input_channels = static_cast<uint32_t>(input.shape[3]),
                 .output_channels = static_cast<uint32_t>(filter.channels())};
  op.rows = TRY(SlideOver(input.shape[1], filter.shape[1], options.rows, options.same_padding));
  op.columns =
      TRY(SlideOver(input.shape[2], filter.shape[2], options.columns, options.same_padding));
  if (input.unpadded != nullptr) {
    input.address = input.unpadded->address;
    input.shape = input.unpadded->shape;
    op.rows.input = input.shape[1];
    op.rows.padding += input.top_left[0];
    op.columns.input = input.shape[2];
    op.columns.padding += input.top_left[1];
  }
  return op;
}

Dims OutputShape(const Convolution& op) {
  return {op.batch, op.rows.output, op.columns.output, op.output_channels};
}

Status EmitGroups(const Node& node, Convolution op, const Filter& filter, const Value& input,
                  const Value& output, int64_t groups) {
  op.input_channels /= groups;
  op.output_channels /= groups;
  for (int64_t group = 0; group < groups; ++group) {
    const View from =
        View::Dense(input.shape).Sliced(3, group * op.input_channels, op.input_channels);
    const View to =
        View::Dense(output.shape).Sliced(3, group * op.output_channels, op.output_channels);
    const Value part = TRY(Gather(node.builder, Opcode::kStridedSlice, input, from));
    const Value result = TRY(NewValue(node.builder, output, to.shape));
    TRY(EmitConvolution(node, op, filter, part, result, group * op.output_channels));
    TRY(EmitCopy(node.builder, Opcode::kConcatenate, result, View::Dense(to.shape), output, to));
  }
  return {};
}

Failure Mismatch(const Filter& filter, const Value& input) {
  return Unfit("weights of shape {} do not suit an input of shape {}", ShapeText(filter.shape),
               ShapeText(input.shape));
}

Status LowerConvolution(const Node& node) {
  Value input = TRY(node.QuantizedInput(0));
  const Filter filter = TRY(ReadFilter(node, FilterKind::kConvolution, input, 2));
  const Convolution op = TRY(PlanWindow(node, filter, input));
  const int64_t groups = op.input_channels / filter.shape[3];
  if (op.input_channels % filter.shape[3] != 0 || filter.channels() % groups != 0) {
    return Mismatch(filter, input);
  }
  const Value output = TRY(node.Output(OutputShape(op)));
  if (groups > 1) return EmitGroups(node, op, filter, input, output, groups);
  return EmitConvolution(node, op, filter, input, output);
}

Status LowerDepthwise(const Node& node) {
  Value input = TRY(node.QuantizedInput(0));
  const Filter filter = TRY(ReadFilter(node, FilterKind::kDepthwise, input, 2));
  Convolution op = TRY(PlanWindow(node, filter, input));
  if (filter.shape[0] != 1 || op.output_channels % op.input_channels != 0) {
    return Mismatch(filter, input);
  }
  // With one input channel it is an ordinary convolution. Otherwise a depth multiplier repeats each
  // channel first.
  if (op.input_channels > 1) {
    if (const int64_t multiplier = op.output_channels / op.input_channels; multiplier > 1) {
      input = TRY(
          Gather(node.builder, Opcode::kReshape, input, {{input.elements(), multiplier}, {1, 0}}));
    }
    op.depthwise = 1;
    op.input_channels = op.output_channels;
  }
  return EmitConvolution(node, op, filter, input, TRY(node.Output(OutputShape(op))));
}

Status LowerFullyConnected(const Node& node) {
  const Value input = TRY(node.QuantizedInput(0));
  const Filter filter = TRY(ReadFilter(node, FilterKind::kMatrix, input, 2));
  if (node.options().shuffled_weights) return Unfit("its weights are in a shuffled format");
  const auto depth = static_cast<uint32_t>(filter.shape[1]);
  const uint32_t rows = input.elements() / depth;
  if (input.elements() % depth != 0) return Mismatch(filter, input);
  Dims shape{rows, filter.channels()};
  if (node.options().keep_dims) {
    if (input.rank() == 0 || input.shape.back() != depth) return Mismatch(filter, input);
    shape = input.shape;
    shape.back() = filter.channels();
  }
  const Convolution op{.columns = {.input = rows, .output = rows},
                       .input_channels = depth,
                       .output_channels = static_cast<uint32_t>(filter.channels())};
  return EmitConvolution(node, op, filter, input, TRY(node.Output(shape)));
}

// One axis of a transposed convolution. The outputs that are a stride apart form a phase, and use
// every stride-th tap: an ordinary convolution, with those taps in reverse.
struct Phases {
  Slide slide;
  int64_t count;
  int64_t surplus;  // positions in front of the first output
};

Result<Phases> PhasesOf(int64_t input, int64_t output, int64_t taps, const Options::Axis& axis,
                        bool same_padding) {
  // Each phase costs weights, even one that has no taps.
  constexpr int64_t kMaxEmptyPhases = 16;
  if (axis.stride > taps + kMaxEmptyPhases) return Unfit("its stride is far wider than its window");
  const uint32_t front =
      TRY(SlideOver(std::max(output, same_padding ? 1 : taps), taps, axis, same_padding)).padding;
  const auto stride = static_cast<uint32_t>(axis.stride);
  const auto phase_taps = static_cast<uint32_t>(DivideRoundingUp(taps, stride));
  const Slide slide{
      .input = static_cast<uint32_t>(input),
      .output = static_cast<uint32_t>(DivideRoundingUp(front % stride + output, stride)),
      .taps = phase_taps,
      .padding = phase_taps - 1 - front / stride};
  return Phases{slide, stride, front % stride};
}

// The filter of one convolution that computes all phases, as [row phase][column phase][channel].
// `storage` holds its weights.
Result<Filter> SplitIntoPhases(const Filter& whole, const Phases& rows, const Phases& columns,
                               Bytes& storage) {
  const int64_t depth = whole.shape[3];
  const Dims shape{rows.count,      columns.count,      whole.channels(),
                   rows.slide.taps, columns.slide.taps, depth};
  TRY(CheckShape(shape, ElementType::kInt8));
  storage.assign(Elements(shape), static_cast<std::byte>(whole.zero_point) ^ whole.flip);
  const Dims strides = View::Dense(shape).strides;
  const std::byte* source = whole.weights.data();
  for (int64_t c = 0; c < whole.channels(); ++c) {
    for (int64_t y = 0; y < whole.shape[1]; ++y) {
      for (int64_t x = 0; x < whole.shape[2]; ++x, source += depth) {
        const int64_t phase = y % rows.count * strides[0] + x % columns.count * strides[1];
        const int64_t tap = (shape[3] - 1 - y / rows.count) * strides[3] +
                            (shape[4] - 1 - x / columns.count) * strides[4];
        std::memcpy(&storage[phase + c * strides[2] + tap], source, depth);
      }
    }
  }
  Filter split{.weights = storage,
               .channel_stride = static_cast<size_t>(strides[2]),
               .flip = whole.flip,
               .zero_point = whole.zero_point};
  for (int64_t phase = 0; phase < rows.count * columns.count; ++phase) {
    split.biases.insert(split.biases.end(), whole.biases.begin(), whole.biases.end());
    split.scales.insert(split.scales.end(), whole.scales.begin(), whole.scales.end());
  }
  return split;
}

Status LowerTransposedConvolution(const Node& node) {
  const Value input = TRY(node.QuantizedInput(2));
  const Filter filter = TRY(ReadFilter(node, FilterKind::kConvolution, input, 3));
  const Dims shape = TRY(node.Integers(0));
  TRY(RequireRank(input, 4));
  TRY(CheckShape(shape, input.type));
  if (shape.size() != 4 || shape[0] != input.shape[0] || shape[3] != filter.channels() ||
      filter.shape[3] != input.shape[3]) {
    return Mismatch(filter, input);
  }
  const Options& options = node.options();
  const Phases rows =
      TRY(PhasesOf(input.shape[1], shape[1], filter.shape[1], options.rows, options.same_padding));
  const Phases columns = TRY(
      PhasesOf(input.shape[2], shape[2], filter.shape[2], options.columns, options.same_padding));
  Bytes storage;
  const Filter split = TRY(SplitIntoPhases(filter, rows, columns, storage));
  const Convolution op{.batch = static_cast<uint32_t>(shape[0]),
                       .rows = rows.slide,
                       .columns = columns.slide,
                       .input_channels = static_cast<uint32_t>(input.shape[3]),
                       .output_channels = static_cast<uint32_t>(split.channels())};
  const Value phases = TRY(NewValue(node.builder, TRY(node.Declared()), OutputShape(op)));
  TRY(EmitConvolution(node, op, split, input, phases));

  const View interleaved = View::Dense({op.batch, op.rows.output, op.columns.output, rows.count,
                                        columns.count, shape[3]})
                               .Permuted({0, 1, 3, 2, 4, 5});
  const Value whole = TRY(Gather(node.builder, Opcode::kDepthToSpace, phases, interleaved));
  if (whole.elements() == Elements(shape)) return node.Alias(whole, shape);
  const View cropped = View::Dense({op.batch, op.rows.output * rows.count,
                                    op.columns.output * columns.count, shape[3]})
                           .Sliced(1, rows.surplus, shape[1])
                           .Sliced(2, columns.surplus, shape[2]);
  return node.Alias(TRY(Gather(node.builder, Opcode::kStridedSlice, whole, cropped)), shape);
}

}  // namespace

std::span<const Lowering> ConvolutionLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"CONV_2D", Opcode::kConvolution, LowerConvolution},
      Lowering{"DEPTHWISE_CONV_2D", Opcode::kDepthwise, LowerDepthwise},
      Lowering{"FULLY_CONNECTED", Opcode::kConvolution, LowerFullyConnected},
      Lowering{"TRANSPOSE_CONV", Opcode::kTransposedConvolution, LowerTransposedConvolution},
  };
  return kLowerings;
}

}  // namespace trinity::model
