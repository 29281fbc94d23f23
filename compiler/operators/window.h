// How convolutions and pools walk over a picture.
#pragma once

#include "compiler/tensor.h"

namespace trinity::model {

struct Window {
  struct Axis {
    int64_t taps = 0;
    int64_t stride = 0;
    int64_t dilation = 1;
  };
  bool same_padding = true;  // or else VALID
  Axis rows;
  Axis columns;
};

Result<Slide> SlideOver(int64_t input, const Window::Axis& axis, bool same_padding);

}  // namespace trinity::model
