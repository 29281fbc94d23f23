// What convolutions and pools share: a window that walks over a picture.
#pragma once

#include <cstdint>

#include "model/operations/rules.h"

namespace trinity::model {

// A window's walk along one axis of a picture. Taps that fall outside the input are skipped.
struct Slide {
  uint32_t input = 1;
  uint32_t output = 1;
  uint32_t taps = 1;
  uint32_t stride = 1;
  uint32_t dilation = 1;
  uint32_t padding = 0;  // in front

  constexpr int64_t Source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
  constexpr bool Inside(int64_t source) const { return source >= 0 && source < input; }
};

inline void CheckFields(const Slide& slide, Rules& rules) {
  rules.Require(slide.stride > 0 && slide.dilation > 0, "a stride or dilation is 0");
  rules.Require(uint64_t{slide.output} * slide.stride <= kMaxElements &&
                    uint64_t{slide.taps} * slide.dilation <= kMaxElements &&
                    slide.padding <= kMaxElements,
                "a window reaches 2^31 positions or more");
}

template <class Op>
Workload WindowWork(WorkKind kind, const Op& op, uint32_t input_channels,
                    uint32_t output_channels) {
  return {.kind = kind,
          .input_shape = {op.batch, op.rows.input, op.columns.input, input_channels},
          .output_shape = {op.batch, op.rows.output, op.columns.output, output_channels},
          .window_height = op.rows.taps,
          .window_width = op.columns.taps,
          .stride_height = op.rows.stride,
          .stride_width = op.columns.stride};
}

}  // namespace trinity::model
