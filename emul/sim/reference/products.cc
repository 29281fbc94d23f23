// Sums of products of quantized numbers of any width.
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/reference.h"

namespace trinity::sim::reference {
namespace {

using model::kPanelChannels;
using model::WidePanelHeader;

int32_t FinishSum(int64_t sum, const WidePanelHeader& header, size_t lane,
                  model::Accumulator accumulator) {
  const auto biased = static_cast<int64_t>(static_cast<uint64_t>(sum) + header.bias[lane]);
  return RescaleSum(biased, header.ScaleOf(lane), accumulator);
}

}  // namespace

void Run(const model::WideConvolution& op, const Operands& at) {
  const size_t picture = size_t{op.rows.input} * op.columns.input;
  const size_t channels = op.channels_per_tap();
  for (size_t c = 0; c < op.output_channels; ++c) {
    const uint8_t* panel = at.weights + c / kPanelChannels * op.panel_bytes();
    const auto header = LoadAt<WidePanelHeader>(panel, 0);
    const size_t lane = c % kPanelChannels;
    const uint8_t* weights = panel + sizeof header + lane;
    const size_t first_channel = c / (op.output_channels / op.groups) * channels;
    size_t next = 0;
    ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
      int64_t sum = 0;
      ForEachTap(op, y, x, [&](size_t tap, size_t pixel) {
        const size_t first = (item * picture + pixel) * op.input_channels + first_channel;
        for (size_t i = 0; i < channels; ++i) {
          const int64_t weight =
              LoadAt<int8_t>(weights, (tap * channels + i) * kPanelChannels) - op.weight_zero_point;
          sum += weight * LoadDecoded(op.input, at.input, first + i);
        }
      });
      StoreEncoded(op.output, at.output, next++ * op.output_channels + c,
                   FinishSum(sum, header, lane, op.accumulator));
    });
  }
}

void Run(const model::Int16Convolution& op, const Operands& at) {
  const size_t picture = size_t{op.rows.input} * op.columns.input;
  const size_t channels = op.geometry().channels_per_tap();
  size_t next = 0;
  ForEachPixel(op.batch, op.rows.output, op.columns.output, [&](size_t item, auto y, auto x) {
    for (size_t c = 0; c < op.output_channels; ++c) {
      const uint8_t* panel = at.weights + c / kPanelChannels * op.panel_bytes();
      const size_t lane = c % kPanelChannels;
      const uint8_t* weights = panel + sizeof(WidePanelHeader) + lane * sizeof(int16_t);
      const uint8_t* input = at.input + (op.depthwise != 0 ? c * sizeof(int16_t) : 0);
      int64_t sum = 0;
      ForEachTap(op, y, x, [&](size_t tap, size_t pixel) {
        for (size_t i = 0; i < channels; ++i) {
          sum += int64_t{LoadAt<int16_t>(weights, (tap * channels + i) * kPanelChannels)} *
                 LoadAt<int16_t>(input, (item * picture + pixel) * op.input_channels + i);
        }
      });
      StoreEncoded(
          op.output(), at.output, next++,
          FinishSum(sum, LoadAt<WidePanelHeader>(panel, 0), lane, model::Accumulator::k64Bits));
    }
  });
}

void Run(const model::MatrixProduct& op, const Operands& at) {
  const auto element = [](const model::MatrixProduct::Input& input, const uint8_t* array,
                          size_t item, size_t rows, size_t columns, size_t y, size_t x) {
    const size_t place = input.transposed != 0 ? x * rows + y : y * columns + x;
    return LoadDecoded(input.coding, array, input.matrices.Source(item) * rows * columns + place);
  };
  size_t next = 0;
  ForEachPixel(op.batch, op.rows, op.columns, [&](size_t item, size_t y, size_t x) {
    int64_t sum = 0;
    for (size_t k = 0; k < op.depth; ++k) {
      sum += int64_t{element(op.first, at.input, item, op.rows, op.depth, y, k)} *
             element(op.second, at.second_input, item, op.depth, op.columns, k, x);
    }
    StoreEncoded(op.output, at.output, next++,
                 op.has_panels == 0
                     ? RescaleSum(sum, op.scale, op.accumulator)
                     : FinishSum(sum, LoadAt<WidePanelHeader>(at.weights, x / kPanelChannels),
                                 x % kPanelChannels, op.accumulator));
  });
}

}  // namespace trinity::sim::reference
