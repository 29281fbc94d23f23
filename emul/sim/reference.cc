#include <bit>
#include <cmath>

#include "emul/sim/kernels.h"

namespace trinity::sim {
namespace {

using namespace model;

// Calls visit(item, row, column) for each pixel, in the order of memory.
template <class Visit>
void ForEachPixel(uint32_t batch, uint32_t rows, uint32_t columns, const Visit& visit) {
  for (size_t item = 0; item < batch; ++item) {
    for (uint32_t y = 0; y < rows; ++y) {
      for (uint32_t x = 0; x < columns; ++x) visit(item, y, x);
    }
  }
}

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

void Run(const Copy& op, const Operands& at) { CopyAxes(op.axes, at.input, at.output); }

// `picture` and `weights` point at the first channel that counts.
int32_t WindowSum(const Convolution& op, const uint8_t* picture, const uint8_t* weights, uint32_t y,
                  uint32_t x) {
  const size_t channels = op.channels_per_tap();
  uint32_t sum = 0;
  for (uint32_t i = 0; i < op.rows.taps; ++i) {
    for (uint32_t j = 0; j < op.columns.taps; ++j) {
      const int64_t row = op.rows.Source(y, i);
      const int64_t column = op.columns.Source(x, j);
      if (!op.rows.Inside(row) || !op.columns.Inside(column)) continue;
      const uint8_t* pixel = picture + (row * op.columns.input + column) * op.input_channels;
      const uint8_t* tap = weights + (size_t{i} * op.columns.taps + j) * channels * kPanelChannels;
      for (size_t c = 0; c < channels; ++c) {
        const int32_t weight = static_cast<int8_t>(tap[c * kPanelChannels]) - op.weight_zero_point;
        sum += op.input.Decode(pixel[c]) * weight;
      }
    }
  }
  return static_cast<int32_t>(sum);
}

void Run(const Convolution& op, const Operands& at) {
  const size_t picture_bytes = size_t{op.rows.input} * op.columns.input * op.input_channels;
  for (size_t c = 0; c < op.output_channels; ++c) {
    const uint8_t* panel = at.weights + c / kPanelChannels * op.panel_bytes();
    const auto header = LoadAt<PanelHeader>(panel, 0);
    const size_t lane = c % kPanelChannels;
    size_t pixel = 0;
    ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
      const uint8_t* picture = at.input + item * picture_bytes + (op.depthwise != 0 ? c : 0);
      const int32_t sum = WindowSum(op, picture, panel + sizeof header + lane, y, x);
      at.output[pixel++ * op.output_channels + c] =
          op.output.Encode(Rescale(WrappingAdd(sum, header.bias[lane]), header.ScaleOf(lane)));
    });
  }
}

int32_t PoolWindow(const Pool& op, const uint8_t* picture, Interval rows, Interval columns) {
  int32_t maximum = INT32_MIN;
  int64_t sum = 0;
  for (size_t y = rows.begin; y < rows.end; ++y) {
    for (size_t x = columns.begin; x < columns.end; ++x) {
      const int32_t value = op.output.coding.Raw(picture[(y * op.columns.input + x) * op.channels]);
      maximum = std::max(maximum, value);
      sum += value;
    }
  }
  if (op.kind == Pool::Kind::kMaximum) return maximum;
  const auto taps = static_cast<int64_t>(rows.size() * columns.size());
  return static_cast<int32_t>((sum < 0 ? sum - taps / 2 : sum + taps / 2) / taps);
}

void Run(const Pool& op, const Operands& at) {
  const size_t picture_bytes = size_t{op.rows.input} * op.columns.input * op.channels;
  uint8_t* output = at.output;
  ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
    for (size_t c = 0; c < op.channels; ++c) {
      *output++ = op.output.Encode(PoolWindow(op, at.input + item * picture_bytes + c,
                                              Covered(op.rows, y), Covered(op.columns, x)));
    }
  });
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

void Run(const Reduce& op, const Operands& at) {
  for (size_t outer = 0; outer < op.outer; ++outer) {
    for (size_t inner = 0; inner < op.inner; ++inner) {
      const uint64_t result = ReduceLine(op, at.input + outer * op.count * op.inner + inner);
      std::memcpy(at.output + (outer * op.inner + inner) * op.output_bytes, &result,
                  op.output_bytes);
    }
  }
}

template <class Op>
void RunPairs(const Op& op, const Operands& at) {
  for (uint32_t i = 0; i < op.count; ++i) {
    const int32_t a = op.first.coding.Decode(at.input[i % op.first.period]);
    const int32_t b = op.second.coding.Decode(at.second_input[i % op.second.period]);
    at.output[i] = op.output.Encode(op.Combine(a, b));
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

// 1 / (2 * x) for x in [0.5, 1), both with 31 fraction bits, by three steps of Newton's method.
int32_t HalfReciprocal(int32_t x) {
  constexpr int32_t k48Over17 = 1515870810;  // these and the estimate have 29 fraction bits
  constexpr int32_t k32Over17 = 1010580540;
  int32_t estimate = k48Over17 + HighProduct(x, -k32Over17);
  for (int step = 0; step < 3; ++step) {
    const int32_t error = (1 << 29) - HighProduct(x, estimate);
    estimate += SaturatingShift(HighProduct(estimate, error), 2);
  }
  return SaturatingShift(estimate, 1);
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
    uint64_t wide_sum = 0;
    for (const uint8_t byte : values) wide_sum += RoundingShift(exponential(byte), 12);
    const auto sum = static_cast<uint32_t>(std::clamp<uint64_t>(wide_sum, 1, UINT32_MAX));
    const int headroom = std::countl_zero(sum);
    const int32_t reciprocal = HalfReciprocal(static_cast<int32_t>(sum << headroom >> 1));
    for (size_t i = 0; i < op.depth; ++i) {
      const int32_t share =
          RoundingShift(HighProduct(reciprocal, exponential(values[i])), 35 - headroom);
      at.output[row * op.depth + i] = std::min(share, 255) + output.lowest();
    }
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
  const auto weighed = [&](size_t corner) {
    return static_cast<float>(corners[corner]) *
           (corner % 2 == 0 ? 1 - row.fraction : row.fraction);
  };
  // The order and the fusing decide a few results in 10,000.
  float sum = weighed(1) * (1 - column.fraction);
  sum = std::fma(weighed(0), 1 - column.fraction, sum);
  sum = std::fma(weighed(2), column.fraction, sum);
  sum = std::fma(weighed(3), column.fraction, sum);
  const float raised = sum + 0.5F;  // not lround: this addition may itself round
  return static_cast<int32_t>(raised);
}

void Run(const Resize& op, const Operands& at) {
  const Coding coding{op.is_signed};
  const Encoding encoding{coding, coding.lowest(), coding.highest()};
  uint8_t* output = at.output;
  ForEachPixel(op.batch, op.output_rows, op.output_columns, [&](size_t item, size_t y, size_t x) {
    const auto row = LoadAt<ResizeTap>(at.weights, y).Within(op.input_rows);
    const auto column = LoadAt<ResizeTap>(at.weights, op.output_rows + x).Within(op.input_columns);
    for (size_t c = 0; c < op.channels; ++c) {
      const auto value = [&](size_t i, size_t j) {
        const size_t pixel = (item * op.input_rows + i) * op.input_columns + j;
        return coding.Raw(at.input[pixel * op.channels + c]);
      };
      const std::array corners{value(row.first, column.first), value(row.second, column.first),
                               value(row.first, column.second), value(row.second, column.second)};
      *output++ = encoding.Encode(Interpolate(op, corners, row, column));
    }
  });
}

}  // namespace

void RunReference(const Operation& operation, const Operands& operands) {
  std::visit([&](const auto& op) { Run(op, operands); }, operation);
}

}  // namespace trinity::sim
