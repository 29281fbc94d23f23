#include "emul/sim/timing/cost.h"

#include <algorithm>

#include "base/bytes.h"

namespace trinity::sim {
namespace {

using model::Shape;
using model::WorkKind;
using model::Workload;
using profile::Machine;

// Softmax finds the maximum, exponentiates, sums and scales. A resize blends four neighbours.
constexpr uint64_t kSoftmaxSteps = 4;
constexpr uint64_t kResizeSteps = 4;

uint64_t Times(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kCeiling : std::min(product, kCeiling);
}

uint64_t WindowSize(const Workload& work) { return Times(work.window_height, work.window_width); }

// The input channels that each output channel sums over.
uint64_t Depth(const Workload& work) {
  if (work.kind == WorkKind::kDepthwise) return 1;
  if (work.kind == WorkKind::kMatrix || work.name.starts_with("TCONV")) {
    return work.input_shape.channels;
  }
  const uint64_t taps = Times(work.output_shape.elements(), WindowSize(work));
  return std::clamp<uint64_t>(work.macs / std::max<uint64_t>(taps, 1), 1,
                              work.input_shape.channels);
}

// In one cycle the array takes one tap of one pixel: input channels on its rows, output channels on
// its columns. Rows and columns that a layer cannot fill stay idle.
uint64_t ArrayCycles(const Workload& work, const Machine& machine) {
  const uint64_t depth = Depth(work);
  const uint64_t channels = work.output_shape.channels;
  const uint64_t groups =
      work.kind == WorkKind::kConvolution ? work.input_shape.channels / depth : 1;
  const uint64_t taps = DivideRoundingUp(work.macs, depth * channels);
  const uint64_t row_passes = DivideRoundingUp(depth, machine.mac_rows);
  const uint64_t column_passes =
      groups * DivideRoundingUp(DivideRoundingUp(channels, groups), machine.mac_columns);
  return Times(taps, Times(row_passes, column_passes));
}

// The accelerator puts one pixel's channels on its columns. The DSP fills its lanes with anything.
uint64_t SweepCycles(const Workload& work, const Shape& shape, const Machine& machine) {
  if (work.unit == model::Unit::kDsp) return DivideRoundingUp(shape.elements(), machine.dsp_lanes);
  return shape.elements() / shape.channels * DivideRoundingUp(shape.channels, machine.mac_columns);
}

// Neighbouring stripes of output both need the input rows where their windows overlap.
uint64_t HaloBytes(const Workload& work, uint64_t stripes) {
  if (work.window_height <= work.stride_height) return 0;
  const Shape& input = work.input_shape;
  const uint64_t rows = std::min(work.window_height - work.stride_height, input.height);
  const uint64_t row_bytes = work.inputs[0].bytes / (uint64_t{input.batch} * input.height);
  const uint64_t borders = std::min<uint64_t>(stripes, work.output_shape.height) - 1;
  return Times(borders, Times(rows, row_bytes));
}

uint64_t CyclesPerPass(const Workload& work, const Machine& machine) {
  const uint64_t sweep = SweepCycles(work, work.output_shape, machine);
  switch (work.kind) {
    case WorkKind::kConvolution:
    case WorkKind::kDepthwise:
    case WorkKind::kMatrix:
      return ArrayCycles(work, machine);
    case WorkKind::kPooling:
      return Times(sweep, WindowSize(work));
    case WorkKind::kReduction:
      return SweepCycles(work, work.input_shape, machine);
    case WorkKind::kSoftmax:
      return sweep * kSoftmaxSteps;
    case WorkKind::kResize:
      return sweep * kResizeSteps;
    case WorkKind::kElementwise:
    case WorkKind::kDataMovement:
      break;
  }
  return sweep;
}

}  // namespace

uint64_t ComputeCycles(const Workload& work, const Machine& machine) {
  return Times(CyclesPerPass(work, machine), work.passes);
}

MemoryTiling ChooseTiling(const Workload& work, uint64_t memory_bytes) {
  const uint64_t inputs = work.inputs[0].bytes + work.inputs[1].bytes;
  const uint64_t activations = inputs + work.output.bytes;
  if (activations + work.weights.bytes <= memory_bytes) return {};

  // Half of the memory holds a stripe of the activations, and half a group of the weights.
  const uint64_t stripes = std::max<uint64_t>(DivideRoundingUp(activations, memory_bytes / 2), 1);
  const uint64_t groups =
      std::max<uint64_t>(DivideRoundingUp(work.weights.bytes, memory_bytes / 2), 1);
  MemoryTiling tiling{.tiles = Times(stripes, groups), .reread_bytes = HaloBytes(work, stripes)};
  // Where every output channel needs every input channel, each stripe must meet each group. So one
  // of the two stays while the other goes past, again and again.
  if (work.kind == WorkKind::kConvolution || work.kind == WorkKind::kMatrix) {
    tiling.reread_bytes += std::min(Times(groups - 1, inputs + tiling.reread_bytes),
                                    Times(stripes - 1, work.weights.bytes));
  }
  return tiling;
}

}  // namespace trinity::sim
