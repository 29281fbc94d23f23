#include "model/instruction.h"

#include <cmath>
#include <cstdlib>

namespace trinity::model {
namespace {

constexpr uint64_t kMaxMacs = uint64_t{1} << 48;

// Keeps the first rule that an operation breaks.
class Rules {
 public:
  void Require(bool holds, const char* fault) {
    if (!holds && fault_ == nullptr) fault_ = fault;
  }

  template <class Kind>
  void Known(Kind kind, Kind last) {
    unknown_kind_ = kind > last;
  }

  // Returns the product, or 1 if that breaks the rule.
  uint64_t Elements(std::initializer_list<uint64_t> dims) {
    uint64_t product = 1;
    for (const uint64_t dim : dims) {
      product *= dim;
      if (product == 0 || product > kMaxElements) {
        Require(false, "a tensor is empty, or has 2^31 elements or more");
        return 1;
      }
    }
    return product;
  }

  void Flag(uint32_t flag) { Require(flag <= 1, "a flag is neither 0 nor 1"); }

  void Check(const Coding& coding) {
    Flag(coding.is_signed);
    Require(coding.zero_point >= coding.lowest() && coding.zero_point <= coding.highest(),
            "a zero point is outside its type");
  }

  void Check(const Encoding& output) {
    Check(output.coding);
    Require(output.coding.lowest() <= output.low && output.low <= output.high &&
                output.high <= output.coding.highest(),
            "the output's limits are crossed, or outside its type");
  }

  void Check(Scale scale) {
    Require(scale.multiplier >= 0 && scale.shift >= -31 && scale.shift <= 31,
            "a multiplier is negative, or shifts by more than 31 bits");
  }

  void Check(float scale) {
    Require(std::isfinite(scale) && scale > 0, "a scale is not a positive number");
  }

  void Check(const Slide& slide) {
    Require(slide.stride > 0 && slide.dilation > 0, "a stride or dilation is 0");
    Require(uint64_t{slide.output} * slide.stride <= kMaxElements &&
                uint64_t{slide.taps} * slide.dilation <= kMaxElements &&
                slide.padding <= kMaxElements,
            "a window reaches 2^31 positions or more");
  }

  void Check(const Copy& op) {
    uint64_t bytes = 1;
    for (const Copy::Axis& axis : op.axes) {
      bytes = Elements({bytes, axis.count});
      const uint64_t stride = std::max<int64_t>(std::llabs(axis.source_stride), axis.target_stride);
      Require((axis.count - 1) * stride <= kMaxElements, "an axis reaches 2^31 bytes or more");
    }
  }

  void Check(const Convolution& op) {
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
    Require(outputs * depth <= kMaxMacs, "a convolution has more than 2^48 multiplications");
  }

  void Check(const Pool& op) {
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

  void Check(const Reduce& op) {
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
  void CheckPair(const Op& op) {
    Elements({op.count});
    for (const auto& input : {op.first, op.second}) {
      Require(input.period > 0 && input.period <= op.count, "a period is 0, or exceeds the count");
      Check(input.coding);
    }
    Check(op.output);
  }

  void Check(const Binary& op) {
    Known(op.kind, Binary::Kind::kMinimum);
    CheckPair(op);
    for (const Scale scale : {op.first.scale, op.second.scale, op.scale}) Check(scale);
    Require(op.headroom <= 22, "the headroom exceeds 22 bits");
  }

  void Check(const WeightedSum& op) {
    CheckPair(op);
    Require(op.shift <= 31, "a shift exceeds 31 bits");
  }

  void Check(const Lookup& op) { Elements({op.count}); }

  void Check(const Quantize& op) {
    Elements({op.count});
    Check(op.scale);
    Check(op.output);
  }

  void Check(const Dequantize& op) {
    Elements({op.count});
    Check(op.scale);
    Check(op.input);
  }

  void Check(const Softmax& op) {
    Elements({op.rows, op.depth});
    Flag(op.input_is_signed);
    Flag(op.output_is_signed);
  }

  void Check(const Resize& op) {
    Known(op.kind, Resize::Kind::kFloat);
    Elements({op.batch, op.input_rows, op.input_columns, op.channels});
    Elements({op.batch, op.output_rows, op.output_columns, op.channels});
    Flag(op.is_signed);
    Require(op.kind != Resize::Kind::kFloat || op.is_signed == 0, "a float resize is signed");
  }

  Status Verdict() const {
    if (unknown_kind_) return Fail(ENOEXEC, "its kind is unknown to this release");
    if (fault_ != nullptr) return Fail(EINVAL, "{}", fault_);
    return {};
  }

 private:
  const char* fault_ = nullptr;
  bool unknown_kind_ = false;
};

Spans Measure(const Copy& op) {
  Spans spans{1, 0, 0, 1};
  for (const Copy::Axis& axis : op.axes) {
    spans[kInput] += (axis.count - 1) * std::llabs(axis.source_stride);
    spans[kOutput] += uint64_t{axis.count - 1} * axis.target_stride;
  }
  return spans;
}

Spans Measure(const Convolution& op) {
  return {uint64_t{op.batch} * op.rows.input * op.columns.input * op.input_channels, 0,
          op.panels() * op.panel_bytes(),
          uint64_t{op.batch} * op.rows.output * op.columns.output * op.output_channels};
}

Spans Measure(const Pool& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.rows.input * op.columns.input, 0, 0,
          planes * op.rows.output * op.columns.output};
}

Spans Measure(const Reduce& op) {
  const uint64_t results = uint64_t{op.outer} * op.inner;
  return {results * op.count, 0, 0, results * op.output_bytes};
}

Spans Measure(const Binary& op) { return {op.first.period, op.second.period, 0, op.count}; }
Spans Measure(const WeightedSum& op) { return {op.first.period, op.second.period, 0, op.count}; }
Spans Measure(const Lookup& op) { return {op.count, 0, 256, op.count}; }
Spans Measure(const Quantize& op) { return {op.count * sizeof(float), 0, 0, op.count}; }
Spans Measure(const Dequantize& op) { return {op.count, 0, 0, op.count * sizeof(float)}; }

Spans Measure(const Softmax& op) {
  const uint64_t count = uint64_t{op.rows} * op.depth;
  return {count, 0, 256 * sizeof(int32_t), count};
}

Spans Measure(const Resize& op) {
  const uint64_t planes = uint64_t{op.batch} * op.channels;
  return {planes * op.input_rows * op.input_columns, 0,
          (uint64_t{op.output_rows} + op.output_columns) * sizeof(ResizeTap),
          planes * op.output_rows * op.output_columns};
}

}  // namespace

Status CheckOperation(const Operation& operation) {
  Rules rules;
  std::visit([&](const auto& op) { rules.Check(op); }, operation);
  return rules.Verdict();
}

Spans SpansOf(const Operation& operation) {
  return std::visit([](const auto& op) { return Measure(op); }, operation);
}

}  // namespace trinity::model
