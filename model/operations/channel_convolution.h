// Convolutions with the weights that Samsung's ONE makes: of 8 bits with a zero point for each
// output channel, or of 16 bits.
#pragma once

#include <cstdint>

#include "model/operations/convolution.h"
#include "model/operations/rules.h"

namespace trinity::model {

// A Convolution in which each output channel has a weight zero point of its own. These follow the
// last panel, as 16 int8 for each panel.
struct ChannelConvolution {
  Convolution base;  // its own weight zero point is 0

  constexpr uint64_t zero_points_offset() const { return base.panels() * base.panel_bytes(); }
};

inline void CheckFields(const ChannelConvolution& op, Rules& rules) {
  CheckFields(op.base, rules);
  rules.Require(op.base.weight_zero_point == 0, "its channels share a weight zero point");
}

inline Spans OperandSpans(const ChannelConvolution& op) {
  Spans spans = OperandSpans(op.base);
  spans[kWeights] += op.base.panels() * kPanelChannels;
  return spans;
}

inline Workload WorkOf(const ChannelConvolution& op) { return WorkOf(op.base); }

// From int16 to int16, with weights of int16 and no zero points: RescaleWide(bias + the sum of
// input * weight), limited to [low, high]. A panel is a WidePanelHeader, and then a row of 16 int16
// for each [row tap][column tap][input channel].
struct Int16Convolution {
  uint32_t batch = 1;
  Slide rows;
  Slide columns;
  uint32_t input_channels = 1;
  uint32_t output_channels = 1;
  uint32_t depthwise = 0;  // if 1, each channel reads its own input channel alone
  int32_t low = INT16_MIN;
  int32_t high = INT16_MAX;

  // The convolution of bytes that has the same sizes.
  constexpr Convolution geometry() const {
    return {batch, rows, columns, input_channels, output_channels, depthwise};
  }
  constexpr WideEncoding output() const { return {{NumberType::kInt16}, low, high}; }
  constexpr uint64_t panel_bytes() const {
    return sizeof(WidePanelHeader) + geometry().depth() * kPanelChannels * sizeof(int16_t);
  }
};

inline void CheckFields(const Int16Convolution& op, Rules& rules) {
  CheckFields(op.geometry(), rules);
  rules.Check(op.output(), NumberType::kInt16);
}

inline Spans OperandSpans(const Int16Convolution& op) {
  const Spans elements = OperandSpans(op.geometry());
  return {elements[kInput] * sizeof(int16_t), 0, op.geometry().panels() * op.panel_bytes(),
          elements[kOutput] * sizeof(int16_t)};
}

// Each of an input's two bytes meets each of a weight's two.
inline Workload WorkOf(const Int16Convolution& op) {
  Workload work = WorkOf(op.geometry());
  work.passes = 2 * 2;
  return work;
}

}  // namespace trinity::model
