// One operator while it is turned into instructions. Its accessors check what they hand out, so a
// lowering reads as the operator's definition. Shapes are worked out here, as TensorFlow Lite does,
// and not taken from the file.
#pragma once

#include "model/compiler/value.h"

namespace trinity::model {

// The code of errors that full 8-bit quantization would cure.
inline constexpr int kNotQuantized = EDOM;

// What each tensor of a graph has become so far.
using Values = std::vector<std::optional<Value>>;

// A tensor's type, quantization and declared shape, with no place yet. `role` names it in errors.
Result<Value> Describe(const Tensor& tensor, std::string_view role);

// A tensor that has been computed, or a constant, which then joins the weights.
Result<Value> Resolve(const Graph& graph, Values& values, ProgramBuilder& builder, int32_t index,
                      std::string_view role);

struct Node {
  const Graph& graph;
  const Operator& op;
  Values& values;
  ProgramBuilder& builder;
  Opcode opcode;

  const Options& options() const { return op.options; }
  bool Has(size_t input) const { return input < op.inputs.size() && op.inputs[input] >= 0; }

  Result<Value> Input(size_t input) const;
  // 8 bits, with a scale.
  Result<Value> QuantizedInput(size_t input) const;
  Result<const Tensor*> Constant(size_t input) const;
  // A short constant list of int32 or int64, such as a shape.
  Result<Dims> Integers(size_t input) const;
  // A constant that holds one axis of a tensor of this rank.
  Result<size_t> AxisInput(size_t input, int64_t rank) const;

  // The output as the file declares it.
  Result<Value> Declared(size_t output = 0) const;
  // These three define an output: in a new buffer, or in that of `contents`.
  Result<Value> Output(const Dims& shape, size_t output = 0) const;
  Result<Value> QuantizedOutput(const Dims& shape) const;
  Status Alias(const Value& contents, const Dims& shape, size_t output = 0) const;

  // The limits of the fused activation.
  Result<Encoding> Activated(const Value& output) const;

  Status Emit(const Operation& operation, const Value& input, const Value& output,
              ByteView weights = {}) const;
};

// Counts a negative axis from the end.
Result<size_t> AxisOf(int64_t axis, int64_t rank);

Status RequireRank(const Value& value, int64_t rank);
Status RequireSameType(const Value& input, const Value& output);

// SAME or VALID padding for a window of `taps`.
Result<Slide> SlideOver(int64_t input, int64_t taps, const Options::Axis& axis, bool same_padding);

// The multiplier and shift that TensorFlow Lite derives from a real factor.
Scale ScaleOf(double factor);

// The encoding of `output`, narrowed to the real numbers from `low` to `high`.
Encoding Limited(const Value& output, float low, float high);

}  // namespace trinity::model
