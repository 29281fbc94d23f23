// The weights, biases and scales of an operator that sums products, and their stored form.
#pragma once

#include "compiler/operator.h"

namespace trinity::model {

struct Filter {
  enum class Kind : uint8_t { kConvolution, kDepthwise, kMatrix };
  // Which inputs and options of the operator are what.
  struct Roles {
    Kind kind;
    size_t weights = 1;
    size_t bias = 2;
    std::optional<ElementType> bias_type;  // if the bias is left out
    int32_t channel_axis = 0;              // of the weights
  };

  Tensor weights;
  std::optional<Tensor> bias;
  int64_t channels = 0;
  Form input;
  Form output;
  Accumulator accumulator = Accumulator::k32Bits;
  bool has_precise_scales = false;

  // The channels of a transposed convolution come round once for each phase.
  Scale ScaleAt(size_t channel) const;
  int64_t BiasAt(size_t channel) const;
  // Weights of 8 bits are stored as int8, so those of uint8 lose this much.
  int32_t excess() const { return weights.type == ElementType::kUint8 ? 128 : 0; }
  // As stored.
  int32_t ZeroPointAt(size_t channel) const;
  bool HasOneZeroPoint() const;
};

// The weights may be computed in the run.
Result<Filter> ReadFilter(const Operator& op, const Form& input, const Filter::Roles& roles);

// Where a channel's weights are among the filter's constant ones. They come in `runs` of equal
// length, such as one for each tap.
struct WeightOrder {
  // A run that has no start stands for zeros.
  std::function<std::optional<size_t>(size_t channel, size_t run)> start;
  size_t runs = 1;
  size_t stride = 1;  // within a run

  static WeightOrder Strided(size_t channel_stride, size_t stride);
};

// Emits the quickest instruction that does `op`, which brings the geometry and the output's limits.
Status EmitConvolution(Emitter& out, Opcode opcode, WideConvolution op, const Filter& filter,
                       const WeightOrder& order, const Value& input, const Value& output);

// A WidePanelHeader for each 16 channels, with no weights between them.
ByteSource PanelHeadersOf(const Filter& filter);

Failure Mismatch(const Filter& filter);

}  // namespace trinity::model
