// The rules that many operations share, and those of model/byte_operations.h.
#include "model/rules.h"

#include <cmath>
#include <cstdlib>

namespace trinity::model {

uint64_t Rules::Elements(std::initializer_list<uint64_t> dims) {
  uint64_t product = 1;
  for (const uint64_t dim : dims) {
    product *= std::min(dim, kMaxElements + 1);
    if (product == 0 || product > kMaxElements) {
      Require(false, "a tensor is empty, or has 2^31 elements or more");
      return 1;
    }
  }
  return product;
}

void Rules::Multiplications(uint64_t outputs, uint64_t depth) {
  constexpr uint64_t kMost = uint64_t{1} << 48;
  Require(outputs * depth <= kMost, "it has more than 2^48 multiplications");
}

void Rules::Check(const Coding& coding) {
  Flag(coding.is_signed);
  Require(coding.zero_point >= coding.lowest() && coding.zero_point <= coding.highest(),
          "a zero point is outside its type");
}

void Rules::Check(const Encoding& output) {
  Check(output.coding);
  Require(output.coding.lowest() <= output.low && output.low <= output.high &&
              output.high <= output.coding.highest(),
          "the output's limits are crossed, or outside its type");
}

void Rules::Check(Scale scale) {
  Require(scale.multiplier >= 0 && scale.shift >= -31 && scale.shift <= 31,
          "a multiplier is negative, or shifts by more than 31 bits");
}

void Rules::Check(float scale) {
  Require(std::isfinite(scale) && scale > 0, "a scale is not a positive number");
}

void Rules::Check(const Slide& slide) {
  Require(slide.stride > 0 && slide.dilation > 0, "a stride or dilation is 0");
  Require(uint64_t{slide.output} * slide.stride <= kMaxElements &&
              uint64_t{slide.taps} * slide.dilation <= kMaxElements &&
              slide.padding <= kMaxElements,
          "a window reaches 2^31 positions or more");
}

void Rules::Check(const Copy& op) {
  uint64_t bytes = 1;
  for (const Copy::Axis& axis : op.axes) {
    bytes = Elements({bytes, axis.count});
    const uint64_t stride = std::max<int64_t>(std::llabs(axis.source_stride), axis.target_stride);
    Require((axis.count - 1) * stride <= kMaxElements, "an axis reaches 2^31 bytes or more");
  }
}

void Rules::Check(const Convolution& op) {
  Check(op.rows);
  Check(op.columns);
  Check(op.input);
  Check(op.output);
  Check(Coding{1, op.weight_zero_point});
  Flag(op.depthwise);
  Require(op.depthwise == 0 || op.input_channels == op.output_channels,
          "a depthwise convolution changes the number of channels");
  Elements({op.batch, op.rows.input, op.columns.input, op.input_channels});
  const uint64_t outputs =
      Elements({op.batch, op.rows.output, op.columns.output, op.output_channels});
  const uint64_t depth = Elements({op.rows.taps, op.columns.taps, op.channels_per_tap()});
  Multiplications(outputs, depth);
}

void Rules::Check(const Pool& op) {
  Known(op.kind, Pool::Kind::kAverage);
  for (const Slide& slide : {op.rows, op.columns}) {
    Check(slide);
    Require(slide.dilation == 1 && slide.padding < slide.taps &&
                uint64_t{slide.output - 1} * slide.stride < uint64_t{slide.input} + slide.padding,
            "a pooling window is dilated, or misses the input");
  }
  Check(op.output);
  Require(op.output.coding.zero_point == 0, "a pool has a zero point");
  Elements({op.rows.taps, op.columns.taps});
  Elements({op.batch, op.rows.input, op.columns.input, op.channels});
  Elements({op.batch, op.rows.output, op.columns.output, op.channels});
}

void Rules::Check(const Reduce& op) {
  Known(op.kind, Reduce::Kind::kArgMin);
  Elements({op.outer, op.count, op.inner});
  Require(op.kind >= Reduce::Kind::kArgMax ? op.output_bytes == 4 || op.output_bytes == 8
                                           : op.output_bytes == 1,
          "a reduction's output has the wrong width");
  Check(op.input);
  Check(op.scale);
  Check(op.output);
}

template <class Op>
void Rules::CheckPair(const Op& op) {
  Elements({op.count});
  for (const auto& input : {op.first, op.second}) {
    Require(input.period > 0 && input.period <= op.count, "a period is 0, or exceeds the count");
    Check(input.coding);
  }
  Check(op.output);
}

void Rules::Check(const Binary& op) {
  Known(op.kind, Binary::Kind::kMinimum);
  CheckPair(op);
  for (const Scale scale : {op.first.scale, op.second.scale, op.scale}) Check(scale);
  Require(op.headroom <= 22, "the headroom exceeds 22 bits");
}

void Rules::Check(const WeightedSum& op) {
  CheckPair(op);
  Require(op.shift <= 31, "a shift exceeds 31 bits");
}

void Rules::Check(const Lookup& op) { Elements({op.count}); }

void Rules::Check(const Quantize& op) {
  Elements({op.count});
  Check(op.scale);
  Check(op.output);
}

void Rules::Check(const Dequantize& op) {
  Elements({op.count});
  Check(op.scale);
  Check(op.input);
}

void Rules::Check(const Softmax& op) {
  Elements({op.rows, op.depth});
  Flag(op.input_is_signed);
  Flag(op.output_is_signed);
}

void Rules::Check(const Resize& op) {
  Known(op.kind, Resize::Kind::kFloat);
  Elements({op.batch, op.input_rows, op.input_columns, op.channels});
  Elements({op.batch, op.output_rows, op.output_columns, op.channels});
  Flag(op.is_signed);
  Require(op.kind != Resize::Kind::kFloat || op.is_signed == 0, "a float resize is signed");
}

Status Rules::Verdict() const {
  if (unknown_kind_) return Fail(ENOEXEC, "its kind is unknown to this release");
  if (fault_ != nullptr) return Fail(EINVAL, "{}", fault_);
  return {};
}

}  // namespace trinity::model
