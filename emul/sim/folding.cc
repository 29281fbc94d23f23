#include "emul/sim/folding.h"

#include "emul/sim/copy.h"

namespace trinity::sim {
namespace {

// Every run folds the weights anew, which only many pixels repay.
constexpr uint64_t kFewestFoldedPixels = 256;
constexpr size_t kMostFoldedDepth = 1024;

struct FoldedPanel {
  model::PanelHeader header;
  uint8_t rows[kMostFoldedDepth][model::kPanelChannels];
};

void FoldWeights(const model::Convolution& op, const model::Convolution& folded,
                 const uint8_t* panel, FoldedPanel& result) {
  const auto header = LoadAt<model::PanelHeader>(panel, 0);
  const size_t channels = op.output_channels;
  for (size_t lane = 0; lane < model::kPanelChannels; ++lane) {
    result.header.bias[lane] = header.bias[lane % channels];
    result.header.multiplier[lane] = header.multiplier[lane % channels];
    result.header.shift[lane] = header.shift[lane % channels];
  }
  std::memset(result.rows, op.weight_zero_point, folded.depth() * model::kPanelChannels);
  const size_t run = size_t{op.columns.taps} * op.input_channels;
  for (size_t pixel = 0; pixel < folded.output_channels / channels; ++pixel) {
    const uint8_t* source = panel + sizeof header;
    for (size_t tap = 0; tap < op.rows.taps; ++tap) {
      const size_t first =
          (tap * folded.columns.taps + pixel * op.columns.stride) * op.input_channels;
      for (size_t k = first; k < first + run; ++k, source += model::kPanelChannels) {
        CopyBytes(&result.rows[k][pixel * channels], source, channels);
      }
    }
  }
}

}  // namespace

Kernel PlanFolding(const model::Operation& operation, const ThreadPool& pool, Planner plan,
                   uint32_t lanes) {
  const auto* op = std::get_if<model::Convolution>(&operation);
  if (op == nullptr || op->depthwise != 0) return nullptr;
  const model::Slide columns = op->columns;
  // With gaps between the windows, a folded one would multiply more than they all do.
  if (columns.dilation != 1 || columns.stride > columns.taps) return nullptr;
  uint32_t pixels = lanes / op->output_channels;
  while (pixels > 1 && columns.output % pixels != 0) --pixels;
  if (pixels < 2 || op->depth() > kMostFoldedDepth) return nullptr;

  model::Convolution folded = *op;
  folded.output_channels *= pixels;
  folded.columns.output /= pixels;
  folded.columns.stride *= pixels;
  folded.columns.taps += (pixels - 1) * columns.stride;
  const uint64_t folded_pixels = uint64_t{op->batch} * op->rows.output * folded.columns.output;
  if (folded.depth() > kMostFoldedDepth || folded_pixels < kFewestFoldedPixels) return nullptr;
  Kernel kernel = plan(folded, pool);
  if (!kernel) return nullptr;
  return [op = *op, folded, kernel = std::move(kernel)](const Operands& at, ThreadPool& threads) {
    FoldedPanel panel;
    FoldWeights(op, folded, at.weights, panel);
    return kernel({at.input, nullptr, reinterpret_cast<const uint8_t*>(&panel), at.output},
                  threads);
  };
}

}  // namespace trinity::sim
