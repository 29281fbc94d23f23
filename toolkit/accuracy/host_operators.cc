#include "toolkit/accuracy/host_operators.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "compiler/operators/quantization.h"
#include "compiler/operators/window.h"
#include "toolkit/accuracy/float_kernels.h"

namespace trinity::toolkit {
namespace {

using model::Dims;
using model::Operator;
using model::Slide;
using model::Unfit;
using Floats = std::vector<float>;
using Operands = std::span<const float* const>;
using enum model::OperatorKind;

Result<Dims> FloatShape(const Operator& op, size_t input) {
  const model::Form form = TRY(op.Input(input));
  if (!form.is_float()) return model::LacksType(form);
  if (form.elements() == 0) return Unfit("input {} is empty", input);
  return form.shape;
}

// A constant with a value for each channel, or one for all. An omitted one is zeros.
Result<Floats> ChannelValues(const Operator& op, size_t input, size_t channels) {
  Floats values(channels);
  if (!op.Has(input)) return values;
  const size_t count = model::Elements(TRY(FloatShape(op, input)));
  const auto* given = reinterpret_cast<const float*>(TRY(op.Constant(input))->data.data());
  if (count != 1 && count != channels) return Unfit("input {} is not {} values", input, channels);
  for (size_t c = 0; c < channels; ++c) values[c] = given[c % count];
  return values;
}

Result<FloatLimits> LimitsOf(model::Activation activation) {
  const model::Limits limits = TRY(model::FusedActivation(activation));
  return FloatLimits{limits.low, limits.high};
}

// Some channels' weights in the kernels' order.
struct Panels {
  // Weight k of channel c is at weights[c * channel_step + k * step]. `biases` may be null.
  Panels(const float* weights, const float* biases, size_t count, size_t length,
         size_t channel_step, size_t step)
      : channels(count),
        packed(RoundUp(count, kFloatPanel) * length),
        padded_biases(RoundUp(count, kFloatPanel)) {
    for (size_t c = 0; c < count; ++c) {
      float* lane = &packed[(c / kFloatPanel * length * kFloatPanel) + (c % kFloatPanel)];
      for (size_t k = 0; k < length; ++k) {
        lane[k * kFloatPanel] = weights[(c * channel_step) + (k * step)];
      }
      if (biases != nullptr) padded_biases[c] = biases[c];
    }
  }

  // `find_rows(pixel, rows, step)` points rows[tap * step] at what that tap of the pixel reads.
  template <class FindRows>
  void Multiply(size_t pixels, size_t taps, const FindRows& find_rows, FloatLimits limits,
                float* output, size_t stride) const {
    std::vector<const float*> rows(taps * kFloatTile);
    const size_t depth = packed.size() / padded_biases.size() / taps;
    for (size_t first = 0; first < pixels; first += kFloatTile) {
      const size_t count = std::min(kFloatTile, pixels - first);
      for (size_t i = 0; i < kFloatTile; ++i) {
        find_rows(first + std::min(i, count - 1), &rows[i], kFloatTile);
      }
      MultiplyTile(
          {rows, depth, packed.data(), padded_biases.data(), channels, limits, count, stride},
          output + (first * stride));
    }
  }

  void MultiplyMatrix(const float* matrix, size_t rows, FloatLimits limits, float* output) const {
    const size_t depth = packed.size() / padded_biases.size();
    const auto find_row = [&](size_t row, const float** found, size_t /*step*/) {
      *found = matrix + (row * depth);
    };
    Multiply(rows, 1, find_row, limits, output, channels);
  }

  size_t channels;
  Floats packed;
  Floats padded_biases;
};

// Which pixel of its input each tap of each output pixel reads.
struct Geometry {
  size_t taps() const { return size_t{rows.taps} * columns.taps; }
  size_t pixels() const { return batch * rows.output * columns.output; }

  // -1 if the tap falls outside the input, or between its pixels.
  int64_t Source(const Slide& slide, int64_t output, int64_t tap) const {
    int64_t source = (output * slide.stride) + (tap * slide.dilation) - slide.padding;
    if (is_transposed) {
      const int64_t stretched = output + slide.padding - tap;
      source = stretched % slide.stride == 0 ? stretched / slide.stride : -1;
    }
    return source >= 0 && source < slide.input ? source : -1;
  }

  void FindRows(const float* input, size_t pixel, const float** found, size_t step) const {
    const size_t item = pixel / columns.output / rows.output;
    const auto row = static_cast<int64_t>(pixel / columns.output % rows.output);
    const auto column = static_cast<int64_t>(pixel % columns.output);
    for (uint32_t down = 0; down < rows.taps; ++down) {
      const int64_t y = Source(rows, row, down);
      for (uint32_t across = 0; across < columns.taps; ++across) {
        const int64_t x = Source(columns, column, across);
        found[((size_t{down} * columns.taps) + across) * step] =
            y < 0 || x < 0
                ? zeros.data()
                : input + (((((item * rows.input) + y) * columns.input) + x) * zeros.size());
      }
    }
  }

  size_t batch;
  Slide rows;
  Slide columns;
  bool is_transposed;
  Floats zeros;  // one pixel of the input
};

Result<Geometry> GeometryOf(const Operator& op, const Dims& input, const Dims& weights) {
  const auto options = op.options<model::ConvolutionOptions>();
  const bool is_transposed = op.node.kind == kTransposeConv;
  // A transposed convolution has the padding of the ordinary one that leads back from its output.
  const Dims larger = is_transposed ? TRY(op.Integers(0)) : input;
  if (larger.size() != 4) return Unfit("its output does not have four axes");
  const bool same = options.padding == model::Padding::kSame;
  const auto slide = [&](size_t axis, int64_t stride, int64_t dilation) -> Result<Slide> {
    const int64_t size = std::max(larger[axis], is_transposed && !same ? weights[axis] : 1);
    Slide found = TRY(model::SlideOver(size, {weights[axis], stride, dilation}, same));
    found.input = model::Narrow(input[axis]);
    if (is_transposed) found.output = model::Narrow(larger[axis]);
    return found;
  };
  const Slide rows = TRY(slide(1, options.stride.rows, options.dilation.rows));
  const Slide columns = TRY(slide(2, options.stride.columns, options.dilation.columns));
  return Geometry{static_cast<size_t>(input[0]), rows, columns, is_transposed, Floats(input[3])};
}

Result<HostPlan> PlanConvolutionOnHost(const Operator& op, FilterInputs at) {
  const Dims input = TRY(FloatShape(op, at.data));
  const Dims shape = TRY(FloatShape(op, at.weights));
  const auto* weights = reinterpret_cast<const float*>(TRY(op.Constant(at.weights))->data.data());
  const Failure mismatch = Unfit("weights of shape {} do not suit an input of shape {}",
                                 model::ShapeText(shape), model::ShapeText(input));
  if (input.size() != 4 || shape.size() != 4) return mismatch;
  const bool is_depthwise = op.node.kind == kDepthwiseConv2d;
  const size_t channels = shape[is_depthwise ? 3 : 0];
  const size_t depth = is_depthwise ? 1 : shape[3];
  const size_t groups = input[3] / depth;
  if (input[3] % depth != 0 || channels % groups != 0) return mismatch;
  const Floats biases = TRY(ChannelValues(op, at.bias, channels));
  const FloatLimits limits = TRY(LimitsOf(op.options<model::ConvolutionOptions>().activation));
  const Geometry geometry = TRY(GeometryOf(op, input, shape));
  HostPlan plan{
      {input[0], geometry.rows.output, geometry.columns.output, static_cast<int64_t>(channels)}};
  if (is_depthwise && groups == channels) {
    plan.run = [=](Operands inputs, float* output) {
      std::vector<const float*> rows(geometry.taps());
      for (size_t pixel = 0; pixel < geometry.pixels(); ++pixel) {
        geometry.FindRows(inputs[at.data], pixel, rows.data(), 1);
        MultiplyChannels(rows, inputs[at.weights], biases, limits, output + (pixel * channels));
      }
    };
    return plan;
  }
  const size_t in_group = channels / groups;
  const size_t length = geometry.taps() * depth;
  const size_t channel_step = is_depthwise ? 1 : length;
  const auto panels = std::make_shared<std::vector<Panels>>();
  for (size_t first = 0; first < channels; first += in_group) {
    panels->emplace_back(weights + (first * channel_step), &biases[first], in_group, length,
                         channel_step, is_depthwise ? channels : 1);
  }
  plan.run = [=](Operands inputs, float* output) {
    for (size_t group = 0; group < groups; ++group) {
      const auto find_rows = [&](size_t pixel, const float** rows, size_t step) {
        geometry.FindRows(inputs[at.data] + (group * depth), pixel, rows, step);
      };
      (*panels)[group].Multiply(geometry.pixels(), geometry.taps(), find_rows, limits,
                                output + (group * in_group), channels);
    }
  };
  return plan;
}

Result<HostPlan> PlanFullyConnectedOnHost(const Operator& op) {
  const auto options = op.options<model::FullyConnectedOptions>();
  const Dims input = TRY(FloatShape(op, 0));
  const Dims weights = TRY(FloatShape(op, 1));
  if (weights.size() != 2 || model::Elements(input) % weights[1] != 0 ||
      (options.keeps_axes && (input.empty() || input.back() != weights[1]))) {
    return Unfit("its weights do not suit an input of shape {}", model::ShapeText(input));
  }
  const int64_t rows = model::Elements(input) / weights[1];
  Dims shape = options.keeps_axes ? input : Dims{rows, 0};
  shape.back() = weights[0];
  const Floats biases = TRY(ChannelValues(op, 2, weights[0]));
  const FloatLimits limits = TRY(LimitsOf(options.activation));
  const auto pack = [=](const void* values) {
    return std::make_shared<const Panels>(static_cast<const float*>(values), biases.data(),
                                          weights[0], weights[1], weights[1], 1);
  };
  const auto packed = op.IsConstant(1) ? pack(TRY(op.Constant(1))->data.data()) : nullptr;
  return HostPlan{shape, [=](Operands inputs, float* output) {
                    const auto panels = packed ? packed : pack(inputs[1]);
                    panels->MultiplyMatrix(inputs[0], rows, limits, output);
                  }};
}

// Which of an operand's matrices goes into the result's matrix `index`.
size_t BroadcastIndex(size_t index, const Dims& result, const Dims& operand) {
  size_t found = 0;
  size_t stride = 1;
  for (size_t back = 1; back <= operand.size(); ++back) {
    const size_t size = operand[operand.size() - back];
    found += index % result[result.size() - back] % size * stride;
    index /= result[result.size() - back];
    stride *= size;
  }
  return found;
}

Result<HostPlan> PlanBatchMatMulOnHost(const Operator& op) {
  const auto options = op.options<model::BatchMatMulOptions>();
  const Dims first = TRY(FloatShape(op, 0));
  const Dims second = TRY(FloatShape(op, 1));
  if (first.size() < 2 || second.size() < 2) return Unfit("an input is no matrix");
  const size_t rows = first.end()[options.transposes_first ? -1 : -2];
  const size_t depth = first.end()[options.transposes_first ? -2 : -1];
  const size_t columns = second.end()[options.transposes_second ? -2 : -1];
  if (std::cmp_not_equal(depth, second.end()[options.transposes_second ? -1 : -2])) {
    return Unfit("its matrices cannot be multiplied");
  }
  const Dims left(first.begin(), first.end() - 2);
  const Dims right(second.begin(), second.end() - 2);
  const Dims batch = TRY(model::BroadcastShape(left, right));
  HostPlan plan{batch};
  plan.shape.insert(plan.shape.end(), {static_cast<int64_t>(rows), static_cast<int64_t>(columns)});
  plan.run = [=](Operands inputs, float* output) {
    Floats turned(options.transposes_first ? rows * depth : 0);
    for (size_t i = 0; std::cmp_less(i, model::Elements(batch)); ++i) {
      const float* a = inputs[0] + (BroadcastIndex(i, batch, left) * rows * depth);
      const float* b = inputs[1] + (BroadcastIndex(i, batch, right) * depth * columns);
      for (size_t k = 0; k < turned.size(); ++k) turned[k] = a[(k % depth * rows) + (k / depth)];
      const Panels panels(b, nullptr, columns, depth, options.transposes_second ? depth : 1,
                          options.transposes_second ? 1 : columns);
      panels.MultiplyMatrix(turned.empty() ? a : turned.data(), rows, {},
                            output + (i * rows * columns));
    }
  };
  return plan;
}

// Both norms divide runs of numbers by their spread. INSTANCE_NORM's runs are the pixels of one
// channel, less their mean, and RMS_NORM's are the channels of one pixel.
Result<HostPlan> PlanNormOnHost(const Operator& op) {
  const auto options = op.options<model::NormOptions>();
  const Dims shape = TRY(FloatShape(op, 0));
  const bool is_instance = op.node.kind == kInstanceNorm;
  if (shape.empty() || (is_instance && shape.size() != 3 && shape.size() != 4)) {
    return Unfit("it has no form for rank {}", shape.size());
  }
  // At rank 3 an instance's axes are the batch, the channel and the length.
  const bool has_planes = is_instance && shape.size() == 3;
  const size_t channels = has_planes ? shape[1] : shape.back();
  const size_t elements = model::Elements(shape);
  const size_t length = is_instance ? elements / shape[0] / channels : channels;
  const size_t step = is_instance && !has_planes ? channels : 1;
  const Floats gammas = TRY(ChannelValues(op, 1, channels));
  const Floats betas = TRY(ChannelValues(op, 2, channels));
  const FloatLimits limits = TRY(LimitsOf(options.activation));
  const auto run = [=](Operands inputs, float* output) {
    for (size_t index = 0; index < elements / length; ++index) {
      const size_t start = (index / step * length * step) + (index % step);
      const auto at = [&](size_t i) -> double { return inputs[0][start + (i * step)]; };
      double mean = 0;
      double squares = 0;
      for (size_t i = 0; is_instance && i < length; ++i) mean += at(i);
      mean /= static_cast<double>(length);
      for (size_t i = 0; i < length; ++i) squares += (at(i) - mean) * (at(i) - mean);
      const double spread = std::sqrt((squares / static_cast<double>(length)) + options.epsilon);
      for (size_t i = 0; i < length; ++i) {
        const size_t c = is_instance ? index % channels : i;
        const auto value = static_cast<float>(((at(i) - mean) / spread * gammas[c]) + betas[c]);
        output[start + (i * step)] = std::clamp(value, limits.low, limits.high);
      }
    }
  };
  return HostPlan{shape, run};
}

}  // namespace

std::optional<FilterInputs> FilterInputsOf(model::OperatorKind kind) {
  if (kind == kTransposeConv) return FilterInputs{2, 1, 3};
  if (kind != kConv2d && kind != kDepthwiseConv2d && kind != kFullyConnected) return std::nullopt;
  return FilterInputs{0, 1, 2};
}

bool NeedsHost(model::OperatorKind kind) {
  return FilterInputsOf(kind) || kind == kBatchMatMul || kind == kInstanceNorm || kind == kRmsNorm;
}

Result<HostPlan> PlanOnHost(const Operator& op) {
  if (op.node.outputs.size() != 1 || !TRY(op.Output()).is_float()) {
    return Unfit("it does not give one tensor of floats");
  }
  if (op.node.kind == kFullyConnected) return PlanFullyConnectedOnHost(op);
  if (op.node.kind == kBatchMatMul) return PlanBatchMatMulOnHost(op);
  if (const auto at = FilterInputsOf(op.node.kind)) return PlanConvolutionOnHost(op, *at);
  return PlanNormOnHost(op);
}

}  // namespace trinity::toolkit
