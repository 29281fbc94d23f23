#include "compiler/operators/window.h"

#include "compiler/operator.h"

namespace trinity::model {

Result<Slide> SlideOver(int64_t input, const Window::Axis& axis, bool same_padding) {
  if (axis.taps <= 0 || axis.stride <= 0 || axis.dilation <= 0) {
    return Unfit("its window, stride or dilation is not positive");
  }
  const int64_t span = (axis.taps - 1) * axis.dilation + 1;
  const int64_t starts = same_padding ? input : input - span + 1;
  // A window that only just finds no place gives an empty result, as in the reference.
  const int64_t output = (starts + axis.stride - 1) / axis.stride;
  if (output < 0 || std::max(span, input) > INT32_MAX) {
    return Unfit("a window of {} does not suit an input of {}", span, input);
  }
  const int64_t padding = std::max<int64_t>((output - 1) * axis.stride + span - input, 0) / 2;
  return Slide{Narrow(input),       Narrow(output),        Narrow(axis.taps),
               Narrow(axis.stride), Narrow(axis.dilation), Narrow(padding)};
}

}  // namespace trinity::model
