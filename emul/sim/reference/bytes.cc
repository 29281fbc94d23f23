// The operations on 8-bit numbers.
#include <cmath>

#include "emul/sim/reference/reference.h"
#include "emul/sim/reference/softmax.h"

namespace trinity::sim::reference {
namespace {

using namespace model;

void CopyAxes(std::span<const Copy::Axis> axes, const uint8_t* source, uint8_t* target) {
  const Copy::Axis axis = axes.front();
  for (int64_t i = 0; i < axis.count; ++i) {
    const int64_t position = axis.source_stride < 0 ? i + 1 - axis.count : i;
    const uint8_t* from = source + position * axis.source_stride;
    uint8_t* to = target + i * axis.target_stride;
    if (axes.size() == 1) {
      *to = *from;
    } else {
      CopyAxes(axes.subspan(1), from, to);
    }
  }
}

// `picture` and `weights` point at the first channel that counts.
int32_t WindowSum(const Convolution& op, const uint8_t* picture, const uint8_t* weights, uint32_t y,
                  uint32_t x) {
  const size_t channels = op.channels_per_tap();
  uint32_t sum = 0;
  ForEachTap(op, y, x, [&](size_t tap, size_t pixel) {
    for (size_t c = 0; c < channels; ++c) {
      const int32_t weight =
          LoadAt<int8_t>(weights, (tap * channels + c) * kPanelChannels) - op.weight_zero_point;
      sum += op.input.Decode(picture[pixel * op.input_channels + c]) * weight;
    }
  });
  return static_cast<int32_t>(sum);
}

// `zero_points` has one for each channel's weights, or is null if they share the operation's.
void RunConvolution(Convolution op, const uint8_t* zero_points, const Operands& at) {
  const size_t picture_bytes = size_t{op.rows.input} * op.columns.input * op.input_channels;
  for (size_t c = 0; c < op.output_channels; ++c) {
    const uint8_t* panel = at.weights + c / kPanelChannels * op.panel_bytes();
    const auto header = LoadAt<PanelHeader>(panel, 0);
    const size_t lane = c % kPanelChannels;
    if (zero_points != nullptr) op.weight_zero_point = int32_t{LoadAt<int8_t>(zero_points, c)};
    size_t pixel = 0;
    ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
      const uint8_t* picture = at.input + item * picture_bytes + (op.depthwise != 0 ? c : 0);
      const int32_t sum = WindowSum(op, picture, panel + sizeof header + lane, y, x);
      at.output[pixel++ * op.output_channels + c] =
          op.output.Encode(Rescale(WrappingAdd(sum, header.bias[lane]), header.ScaleOf(lane)));
    });
  }
}

uint64_t ReduceLine(const Reduce& op, const uint8_t* line) {
  using enum Reduce::Kind;
  if (op.kind == kSum) {
    uint32_t sum = 0;
    for (size_t i = 0; i < op.count; ++i) sum += op.input.Decode(line[i * op.inner]);
    return op.output.Encode(Rescale(static_cast<int32_t>(sum), op.scale));
  }
  const bool highest = op.kind == kMaximum || op.kind == kArgMax;
  int32_t best = op.input.Raw(line[0]);
  size_t position = 0;
  for (size_t i = 1; i < op.count; ++i) {
    const int32_t value = op.input.Raw(line[i * op.inner]);
    if (highest ? value > best : value < best) {
      best = value;
      position = i;
    }
  }
  return op.kind >= kArgMax ? position : static_cast<uint8_t>(best);
}

template <class Op>
void RunPairs(const Op& op, const Operands& at) {
  for (uint32_t i = 0; i < op.count; ++i) {
    const int32_t a = op.first.coding.Decode(at.input[i % op.first.period]);
    const int32_t b = op.second.coding.Decode(at.second_input[i % op.second.period]);
    at.output[i] = op.output.Encode(op.Combine(a, b));
  }
}

// `corners` are top left, bottom left, top right and bottom right.
int32_t Interpolate(const Resize& op, const std::array<int32_t, 4>& corners, const ResizeTap& row,
                    const ResizeTap& column) {
  if (op.kind == Resize::Kind::kNearest) return corners[0];
  if (op.kind == Resize::Kind::kFixedPoint) {
    const auto mix = [](int32_t a, int32_t b, const ResizeTap& tap) {
      return WrappingAdd(a << 10, WrappingMultiply(b - a, tap.fraction_1024ths()));
    };
    return RoundingShift(
        mix(mix(corners[0], corners[2], column), mix(corners[1], corners[3], column), row), 20);
  }
  std::array<float, 4> reals{};
  std::ranges::copy(corners, reals.begin());
  // Not lround: this addition may itself round.
  const float raised = Blend(reals, row.fraction, column.fraction) + 0.5F;
  return static_cast<int32_t>(raised);
}

}  // namespace

void Run(const Copy& op, const Operands& at) { CopyAxes(op.axes, at.input, at.output); }

void Run(const Convolution& op, const Operands& at) { RunConvolution(op, nullptr, at); }

void Run(const ChannelConvolution& op, const Operands& at) {
  RunConvolution(op.base, at.weights + op.zero_points_offset(), at);
}

void Run(const Pool& op, const Operands& at) {
  const size_t picture_bytes = size_t{op.rows.input} * op.columns.input * op.channels;
  uint8_t* output = at.output;
  ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
    for (size_t c = 0; c < op.channels; ++c) {
      *output++ = op.output.Encode(PoolWindow(op, y, x, [&](size_t pixel) {
        return op.output.coding.Raw(at.input[item * picture_bytes + pixel * op.channels + c]);
      }));
    }
  });
}

void Run(const Reduce& op, const Operands& at) {
  for (size_t outer = 0; outer < op.outer; ++outer) {
    for (size_t inner = 0; inner < op.inner; ++inner) {
      const uint64_t result = ReduceLine(op, at.input + outer * op.count * op.inner + inner);
      std::memcpy(at.output + (outer * op.inner + inner) * op.output_bytes, &result,
                  op.output_bytes);
    }
  }
}

void Run(const Binary& op, const Operands& at) { RunPairs(op, at); }
void Run(const WeightedSum& op, const Operands& at) { RunPairs(op, at); }

void Run(const Lookup& op, const Operands& at) {
  for (size_t i = 0; i < op.count; ++i) at.output[i] = at.weights[at.input[i]];
}

void Run(const Quantize& op, const Operands& at) {
  for (size_t i = 0; i < op.count; ++i) {
    const float steps = std::round(LoadAt<float>(at.input, i) / op.scale);
    const float limited = steps >= -256 ? std::min(steps, 256.0F) : -256;
    at.output[i] = op.output.Encode(static_cast<int32_t>(limited));
  }
}

void Run(const Dequantize& op, const Operands& at) {
  for (size_t i = 0; i < op.count; ++i) {
    const float value = static_cast<float>(op.input.Decode(at.input[i])) * op.scale;
    std::memcpy(at.output + i * sizeof value, &value, sizeof value);
  }
}

void Run(const Softmax& op, const Operands& at) {
  const Coding input{op.input_is_signed};
  const Coding output{op.output_is_signed};
  for (size_t row = 0; row < op.rows; ++row) {
    const std::span values(at.input + row * op.depth, op.depth);
    int32_t maximum = input.lowest();
    for (const uint8_t byte : values) maximum = std::max(maximum, input.Raw(byte));
    const auto exponential = [&](uint8_t byte) {
      return LoadAt<int32_t>(at.weights, static_cast<uint8_t>(maximum - byte)) & INT32_MAX;
    };
    uint64_t sum = 0;
    for (const uint8_t byte : values) sum += SummandOf(exponential(byte));
    const Shares shares(sum, 8);
    for (size_t i = 0; i < op.depth; ++i) {
      at.output[row * op.depth + i] =
          std::min(shares.Of(exponential(values[i])), 255) + output.lowest();
    }
  }
}

void Run(const Resize& op, const Operands& at) {
  const Coding coding{op.is_signed};
  const Encoding encoding{coding, coding.lowest(), coding.highest()};
  uint8_t* output = at.output;
  ForEachBlend(op, at.weights, [&](const auto& corners, ResizeTap row, ResizeTap column) {
    const auto value = [&](size_t corner) { return coding.Raw(at.input[corners[corner]]); };
    *output++ =
        encoding.Encode(Interpolate(op, {value(0), value(1), value(2), value(3)}, row, column));
  });
}

}  // namespace trinity::sim::reference
