// The convolutions, each of which is one instruction apart from any rearranging.
#include "compiler/operators/definitions.h"
#include "compiler/operators/filter.h"
#include "compiler/operators/quantization.h"
#include "compiler/operators/window.h"

namespace trinity::model {
namespace {

Result<Filter> ReadPictureFilter(const Operator& op, size_t input, Filter::Roles roles) {
  roles.bias_type = op.options<ConvolutionOptions>().bias_type;
  const Form picture = TRY(op.QuantizedInput(input));
  Filter filter = TRY(ReadFilter(op, picture, roles));
  TRY(op.Constant(roles.weights));
  TRY(RequireRank(picture, 4));
  return filter;
}

// A border that the node has taken over from a PAD joins the window's own padding.
Result<Slide> SlideWithBorder(int64_t input, int64_t before, int64_t after,
                              const Window::Axis& axis, bool same_padding) {
  Slide slide = TRY(SlideOver(before + input + after, axis, same_padding));
  slide.input = Narrow(input);
  slide.padding += before;
  return slide;
}

Window WindowOf(const ConvolutionOptions& options, const Dims& weights) {
  return {options.padding == Padding::kSame,
          {weights[1], options.stride.rows, options.dilation.rows},
          {weights[2], options.stride.columns, options.dilation.columns}};
}

Result<WideConvolution> ReadGeometry(const Operator& op, const Filter& filter) {
  const auto options = op.options<ConvolutionOptions>();
  const Dims& in = filter.input.shape;
  const Border& border = op.node.border;
  const Window window = WindowOf(options, filter.weights.shape);
  return WideConvolution{
      .batch = Narrow(in[0]),
      .rows =
          TRY(SlideWithBorder(in[1], border.top, border.bottom, window.rows, window.same_padding)),
      .columns = TRY(
          SlideWithBorder(in[2], border.left, border.right, window.columns, window.same_padding)),
      .input_channels = Narrow(in[3]),
      .output_channels = Narrow(filter.channels),
      .output = Limited(filter.output, TRY(FusedActivation(options.activation)))};
}

Dims ResultShape(const WideConvolution& op) {
  return {op.batch, op.rows.output, op.columns.output, op.output_channels};
}

Plan WindowPlan(const WideConvolution& convolution, std::function<Status(Emitter&)> emit) {
  return {.shapes = {ResultShape(convolution)},
          .emit = std::move(emit),
          .kind = Plan::Kind::kAtRunTime,
          .takes_border = true};
}

Result<Plan> PlanConvolution(const Operator& op) {
  const Filter filter = TRY(ReadPictureFilter(op, 0, {.kind = Filter::Kind::kConvolution}));
  WideConvolution convolution = TRY(ReadGeometry(op, filter));
  const int64_t depth = filter.weights.shape[3];
  convolution.groups = Narrow(convolution.input_channels / depth);
  if (convolution.groups == 0 || convolution.input_channels % depth != 0 ||
      filter.channels % convolution.groups != 0) {
    return Mismatch(filter);
  }
  return WindowPlan(convolution, [=](Emitter& out) {
    return EmitConvolution(out, Opcode::kConvolution, convolution, filter,
                           WeightOrder::Strided(convolution.depth(), 1), out.Input(0),
                           out.Output());
  });
}

// The depth multiplier follows from the shapes.
Result<Plan> PlanDepthwise(const Operator& op) {
  const Filter filter =
      TRY(ReadPictureFilter(op, 0, {.kind = Filter::Kind::kDepthwise, .channel_axis = 3}));
  WideConvolution geometry = TRY(ReadGeometry(op, filter));
  geometry.groups = geometry.input_channels;
  if (filter.weights.shape[0] != 1 || geometry.groups == 0 ||
      filter.channels % geometry.groups != 0) {
    return Mismatch(filter);
  }
  return WindowPlan(geometry, [=](Emitter& out) -> Status {
    WideConvolution convolution = geometry;
    Value input = out.Input(0);
    // The kernels are quickest with one output for each input channel, so channels are repeated.
    const int64_t multiplier = filter.channels / convolution.groups;
    if (convolution.groups > 1 && multiplier > 1) {
      input = TRY(out.Gather(Opcode::kReshape, input, {{input.elements(), multiplier}, {1, 0}}));
      convolution.groups = convolution.input_channels = convolution.output_channels;
    }
    return EmitConvolution(out, Opcode::kDepthwise, convolution, filter,
                           WeightOrder::Strided(1, filter.channels), input, out.Output());
  });
}

// One axis of a transposed convolution. The outputs that are a stride apart form a phase, and use
// every stride-th tap: an ordinary convolution, with those taps in reverse.
struct Phases {
  Slide slide;
  int64_t count;
  int64_t surplus;  // positions in front of the first output

  // The tap of the whole filter, which may be past its last.
  int64_t SourceTap(int64_t phase, int64_t tap) const {
    return (slide.taps - 1 - tap) * count + phase;
  }
};

Result<Phases> PhasesOf(int64_t input, int64_t output, const Window::Axis& axis,
                        bool same_padding) {
  // Each phase costs weights, even one that has no taps.
  constexpr int64_t kMaxEmptyPhases = 16;
  if (axis.stride > axis.taps + kMaxEmptyPhases) {
    return Unfit("its stride is far wider than its window");
  }
  const uint32_t front =
      TRY(SlideOver(std::max(output, same_padding ? 1 : axis.taps), axis, same_padding)).padding;
  const uint32_t stride = Narrow(axis.stride);
  const auto phase_taps = static_cast<uint32_t>(DivideRoundingUp(axis.taps, stride));
  const Slide slide{
      .input = Narrow(input),
      .output = static_cast<uint32_t>(DivideRoundingUp(front % stride + output, stride)),
      .taps = phase_taps,
      .padding = phase_taps - 1 - front / stride};
  return Phases{slide, stride, front % stride};
}

// The weights of one convolution that computes all phases, as [row phase][column phase][channel].
WeightOrder OrderOfPhases(const Dims& whole, const Phases& rows, const Phases& columns) {
  const auto start = [=](size_t channel, size_t run) -> std::optional<size_t> {
    const auto phase = static_cast<int64_t>(channel / whole[0]);
    const auto tap = static_cast<int64_t>(run);
    const int64_t y = rows.SourceTap(phase / columns.count, tap / columns.slide.taps);
    const int64_t x = columns.SourceTap(phase % columns.count, tap % columns.slide.taps);
    if (y >= whole[1] || x >= whole[2]) return std::nullopt;
    return ((channel % whole[0] * whole[1] + y) * whole[2] + x) * whole[3];
  };
  return {start, size_t{rows.slide.taps} * columns.slide.taps};
}

Result<Plan> PlanTransposedConvolution(const Operator& op) {
  const Filter filter =
      TRY(ReadPictureFilter(op, 2, {.kind = Filter::Kind::kConvolution, .bias = 3}));
  const Dims& in = filter.input.shape;
  const Dims& weights = filter.weights.shape;
  const Dims shape = TRY(op.Integers(0));
  TRY(CheckShape(shape, filter.input.type));
  if (shape.size() != 4 || shape[0] != in[0] || shape[3] != filter.channels ||
      weights[3] != in[3]) {
    return Unfit("weights of shape {} cannot turn the shape {} into {}", ShapeText(weights),
                 ShapeText(in), ShapeText(shape));
  }
  const auto options = op.options<ConvolutionOptions>();
  if (options.dilation != RowsAndColumns{}) return Fail(kNotKnown, "it is dilated");
  const Window window = WindowOf(options, weights);
  const Phases rows = TRY(PhasesOf(in[1], shape[1], window.rows, window.same_padding));
  const Phases columns = TRY(PhasesOf(in[2], shape[2], window.columns, window.same_padding));
  const WideConvolution convolution{
      .batch = Narrow(in[0]),
      .rows = rows.slide,
      .columns = columns.slide,
      .input_channels = Narrow(in[3]),
      .output_channels = Narrow(Elements(Dims{rows.count, columns.count, shape[3]})),
      .output = Limited(filter.output, TRY(FusedActivation(options.activation)))};

  auto emit = [=](Emitter& out) -> Status {
    const Value phases = TRY(out.NewValue(filter.output.WithShape(ResultShape(convolution))));
    TRY(EmitConvolution(out, Opcode::kTransposedConvolution, convolution, filter,
                        OrderOfPhases(filter.weights.shape, rows, columns), out.Input(2), phases));
    const int64_t height = rows.slide.output;
    const int64_t width = columns.slide.output;
    const View interleaved =
        View::Dense({shape[0], height, width, rows.count, columns.count, shape[3]})
            .Permuted({0, 1, 3, 2, 4, 5});
    const Value whole = TRY(out.Gather(Opcode::kDepthToSpace, phases, interleaved));
    if (whole.elements() == Elements(shape)) return out.Define(whole);
    const View cropped =
        View::Dense({shape[0], height * rows.count, width * columns.count, shape[3]})
            .Sliced(1, rows.surplus, shape[1])
            .Sliced(2, columns.surplus, shape[2]);
    return out.Define(TRY(out.Gather(Opcode::kStridedSlice, whole, cropped)));
  };
  return Plan{{shape}, std::move(emit), Plan::Kind::kAtRunTime};
}

}  // namespace

Definitions ConvolutionDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kConv2d, "CONV_2D", PlanConvolution, 3, Holds<ConvolutionOptions>},
      Definition{kDepthwiseConv2d, "DEPTHWISE_CONV_2D", PlanDepthwise, 3,
                 Holds<ConvolutionOptions>},
      Definition{kTransposeConv, "TRANSPOSE_CONV", PlanTransposedConvolution, 4,
                 Holds<ConvolutionOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
