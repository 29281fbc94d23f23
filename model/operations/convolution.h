// Convolutions, which also serve as fully connected layers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "model/operations/rules.h"
#include "model/operations/window.h"

namespace trinity::model {

// A convolution's weights are one panel for each 16 output channels: this header, and then one row
// of 16 int8 weights for each [row tap][column tap][input channel]. So a vector of any width finds
// neighbouring channels side by side.
inline constexpr uint32_t kPanelChannels = 16;

struct PanelHeader {
  std::array<int32_t, kPanelChannels> bias;
  std::array<int32_t, kPanelChannels> multiplier;
  std::array<int8_t, kPanelChannels> shift;

  constexpr Scale ScaleOf(size_t lane) const {
    return {multiplier[lane] & INT32_MAX, std::clamp<int32_t>(shift[lane], -31, 31)};
  }
};

template <class Op>
Workload ConvolutionWork(const Op& op, bool depthwise) {
  const bool matrix = op.rows.input == 1 && op.rows.taps == 1 && op.columns.taps == 1;
  const WorkKind dense = matrix ? WorkKind::kMatrix : WorkKind::kConvolution;
  Workload work = WindowWork(depthwise ? WorkKind::kDepthwise : dense, op, op.input_channels,
                             op.output_channels);
  work.macs = work.output_shape.elements() * op.depth();
  return work;
}

// Encode(Rescale(bias + the sum of Decode(input) * (weight - weight_zero_point))). The sum wraps.
struct Convolution {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t input_channels = 1;
  uint32_t output_channels = 1;
  uint32_t depthwise = 0;  // if 1, each channel reads its own input channel alone
  Coding input;
  int32_t weight_zero_point = 0;
  Encoding output;

  constexpr uint64_t channels_per_tap() const { return depthwise != 0 ? 1 : input_channels; }
  constexpr uint64_t depth() const { return channels_per_tap() * rows.taps * columns.taps; }
  constexpr uint64_t panels() const { return DivideRoundingUp(output_channels, kPanelChannels); }
  constexpr uint64_t panel_bytes() const { return sizeof(PanelHeader) + depth() * kPanelChannels; }
};

inline void CheckFields(const Convolution& op, Rules& rules) {
  CheckFields(op.rows, rules);
  CheckFields(op.columns, rules);
  rules.Check(op.input);
  rules.Check(op.output);
  rules.Check(Coding{1, op.weight_zero_point});
  rules.Flag(op.depthwise);
  rules.Require(op.depthwise == 0 || op.input_channels == op.output_channels,
                "a depthwise convolution changes the number of channels");
  rules.Elements({op.batch, op.rows.input, op.columns.input, op.input_channels});
  const uint64_t outputs =
      rules.Elements({op.batch, op.rows.output, op.columns.output, op.output_channels});
  const uint64_t depth = rules.Elements({op.rows.taps, op.columns.taps, op.channels_per_tap()});
  rules.Multiplications(outputs, depth);
}

inline Spans OperandSpans(const Convolution& op) {
  return {uint64_t{op.batch} * op.rows.input * op.columns.input * op.input_channels, 0,
          op.panels() * op.panel_bytes(),
          uint64_t{op.batch} * op.rows.output * op.columns.output * op.output_channels};
}

inline Workload WorkOf(const Convolution& op) { return ConvolutionWork(op, op.depthwise != 0); }

struct WidePanelHeader {
  std::array<int64_t, kPanelChannels> bias;
  std::array<int32_t, kPanelChannels> multiplier;
  std::array<int8_t, kPanelChannels> shift;

  constexpr Scale ScaleOf(size_t lane) const {
    return {multiplier[lane] & INT32_MAX, std::clamp<int32_t>(shift[lane], -31, 31)};
  }
};

// A Convolution of any quantized input, whose panels have a WidePanelHeader. Both sets of channels
// are cut into `groups` equal parts, and an output channel reads its own part of the input alone.
// Panels run on from one group into the next. A depthwise convolution has a group for each input
// channel.
struct WideConvolution {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t input_channels = 1;
  uint32_t output_channels = 1;
  uint32_t groups = 1;
  WideCoding input;
  int32_t weight_zero_point = 0;
  Accumulator accumulator = Accumulator::k64Bits;
  WideEncoding output;

  constexpr uint64_t channels_per_tap() const { return input_channels / groups; }
  constexpr uint64_t depth() const { return channels_per_tap() * rows.taps * columns.taps; }
  constexpr uint64_t panels() const { return DivideRoundingUp(output_channels, kPanelChannels); }
  constexpr uint64_t panel_bytes() const {
    return sizeof(WidePanelHeader) + depth() * kPanelChannels;
  }
};

inline void CheckFields(const WideConvolution& op, Rules& rules) {
  CheckFields(op.rows, rules);
  CheckFields(op.columns, rules);
  rules.Check(op.input, NumberType::kInt16);
  rules.Check(op.output, NumberType::kInt32);
  rules.Check(Coding{1, op.weight_zero_point});
  rules.Known(op.accumulator, Accumulator::kUnscaled);
  if (op.groups == 0 || op.input_channels % op.groups != 0 || op.output_channels % op.groups != 0) {
    return rules.Require(false, "the groups do not divide the channels");
  }
  rules.Elements({op.batch, op.rows.input, op.columns.input, op.input_channels});
  rules.Multiplications(
      rules.Elements({op.batch, op.rows.output, op.columns.output, op.output_channels}),
      rules.Elements({op.rows.taps, op.columns.taps, op.channels_per_tap()}));
}

inline Spans OperandSpans(const WideConvolution& op) {
  const uint64_t inputs = uint64_t{op.batch} * op.rows.input * op.columns.input * op.input_channels;
  const uint64_t pixels = uint64_t{op.batch} * op.rows.output * op.columns.output;
  return {inputs * WidthOf(op.input.type), 0, op.panels() * op.panel_bytes(),
          pixels * op.output_channels * WidthOf(op.output.coding.type)};
}

inline Workload WorkOf(const WideConvolution& op) {
  Workload work = ConvolutionWork(op, op.groups > 1 && op.groups == op.input_channels);
  if (op.groups > 1 && work.kind == WorkKind::kMatrix) work.kind = WorkKind::kConvolution;
  work.passes = WidthOf(op.input.type);
  return work;
}

}  // namespace trinity::model
