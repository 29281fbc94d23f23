#include "model/compiler/node.h"

#include <cmath>

namespace trinity::model {
namespace {

constexpr int64_t kMaxIntegers = 16384;

Status RequireQuantized(const Value& value, std::string_view role) {
  if (SizeOf(value.type) != 1) {
    return Fail(kNotQuantized, "{} is {}, not int8 or uint8", role, NameOf(value.type));
  }
  if (value.scale == 0) return Fail(kNotQuantized, "{} has no scale", role);
  return {};
}

}  // namespace

Result<Value> Describe(const Tensor& tensor, std::string_view role) {
  if (tensor.oddity != nullptr) return Unfit("{} is {}", role, tensor.oddity);
  if (SizeOf(tensor.type) == 0) {
    return Fail(kNotQuantized, "{} is {}, not int8 or uint8", role, NameOf(tensor.type));
  }
  Value value{.shape = tensor.shape, .type = tensor.type};
  if (SizeOf(tensor.type) != 1) return value;
  if (tensor.scale_count() > 1) return Unfit("{} has a scale for each channel", role);
  value.scale = tensor.scale(0);
  const int64_t zero_point = tensor.zero_point(0);
  if (!std::isfinite(value.scale) || value.scale < 0 || zero_point < value.coding().lowest() ||
      zero_point > value.coding().highest()) {
    return Unfit("{} has the scale {} and the zero point {}", role, value.scale, zero_point);
  }
  value.zero_point = static_cast<int32_t>(zero_point);
  return value;
}

Result<Value> Resolve(const Graph& graph, Values& values, ProgramBuilder& builder, int32_t index,
                      std::string_view role) {
  if (values[index]) return *values[index];
  const Tensor& tensor = graph.tensors[index];
  Value value = TRY(Describe(tensor, role));
  TRY(CheckShape(value.shape, value.type));
  if (tensor.data.empty()) return Unfit("{} is tensor {}, which nothing has computed", role, index);
  value.address = TRY(builder.NewConstant(tensor.data));
  values[index] = value;
  return value;
}

Result<Value> Node::Input(size_t input) const {
  if (!Has(input)) return Unfit("input {} is missing", input);
  return Resolve(graph, values, builder, op.inputs[input], "an input");
}

Result<Value> Node::QuantizedInput(size_t input) const {
  Value value = TRY(Input(input));
  TRY(RequireQuantized(value, "an input"));
  return value;
}

Result<const Tensor*> Node::Constant(size_t input) const {
  if (!Has(input)) return Unfit("input {} is missing", input);
  const Tensor& tensor = graph.tensors[op.inputs[input]];
  if (tensor.oddity != nullptr) return Unfit("input {} is {}", input, tensor.oddity);
  if (tensor.data.empty() && Elements(tensor.shape) != 0) {
    return Unfit("input {} is computed in the run, but must be constant", input);
  }
  return &tensor;
}

Result<Dims> Node::Integers(size_t input) const {
  const Tensor& tensor = *TRY(Constant(input));
  const bool wide = tensor.type == ElementType::kInt64;
  if ((!wide && tensor.type != ElementType::kInt32) || Elements(tensor.shape) > kMaxIntegers) {
    return Unfit("input {} is not a short list of integers", input);
  }
  Dims numbers;
  for (ByteView rest = tensor.data; !rest.empty(); rest = rest.subspan(SizeOf(tensor.type))) {
    numbers.push_back(wide ? std::clamp<int64_t>(Load<int64_t>(rest), INT32_MIN, INT32_MAX)
                           : Load<int32_t>(rest));
  }
  return numbers;
}

Result<size_t> Node::AxisInput(size_t input, int64_t rank) const {
  const Dims axes = TRY(Integers(input));
  if (axes.size() != 1) return Unfit("input {} holds {} axes, not one", input, axes.size());
  return AxisOf(axes[0], rank);
}

Result<Value> Node::Declared(size_t output) const {
  if (output >= op.outputs.size()) return Unfit("output {} is missing", output);
  return Describe(graph.tensors[op.outputs[output]], "an output");
}

Result<Value> Node::Output(const Dims& shape, size_t output) const {
  const Value declared = TRY(Declared(output));
  Value value = TRY(NewValue(builder, declared, shape));
  values[op.outputs[output]] = value;
  return value;
}

Result<Value> Node::QuantizedOutput(const Dims& shape) const {
  Value value = TRY(Output(shape));
  TRY(RequireQuantized(value, "the output"));
  return value;
}

Status Node::Alias(const Value& contents, const Dims& shape, size_t output) const {
  Value value = TRY(Declared(output));
  TRY(RequireSameType(contents, value));
  TRY(CheckShape(shape, value.type));
  if (Elements(shape) != contents.elements()) {
    return Unfit("the shape {} cannot become {}", ShapeText(contents.shape), ShapeText(shape));
  }
  value.address = contents.address;
  value.shape = shape;
  value.quantized = contents.quantized;
  values[op.outputs[output]] = value;
  return {};
}

Result<Encoding> Node::Activated(const Value& output) const {
  switch (options().activation) {
    case Activation::kNone:
      return output.encoding();
    case Activation::kRelu:
      return Limited(output, 0, INFINITY);
    case Activation::kReluMinus1To1:
      return Limited(output, -1, 1);
    case Activation::kRelu6:
      return Limited(output, 0, 6);
  }
  return Unfit("its fused activation is not one of the RELU family");
}

Status Node::Emit(const Operation& operation, const Value& input, const Value& output,
                  ByteView weights) const {
  Instruction instruction{opcode, operation, {input.address, {}, {}, output.address}};
  if (!weights.empty()) instruction.operands[kWeights] = TRY(builder.NewConstant(weights));
  return builder.Emit(instruction);
}

Result<size_t> AxisOf(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) return Unfit("there is no axis {} in rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Status RequireRank(const Value& value, int64_t rank) {
  if (value.rank() == rank) return {};
  return Unfit("an input of shape {} does not have rank {}", ShapeText(value.shape), rank);
}

Status RequireSameType(const Value& input, const Value& output) {
  if (input.type == output.type) return {};
  return Unfit("it mixes {} and {}", NameOf(input.type), NameOf(output.type));
}

Result<Slide> SlideOver(int64_t input, int64_t taps, const Options::Axis& axis, bool same_padding) {
  if (taps <= 0 || axis.stride <= 0 || axis.dilation <= 0) {
    return Unfit("its window, stride or dilation is not positive");
  }
  const int64_t span = (taps - 1) * axis.dilation + 1;
  const int64_t starts = same_padding ? input : input - span + 1;
  if (starts <= 0 || std::max(span, input) > INT32_MAX) {
    return Unfit("a window of {} does not suit an input of {}", span, input);
  }
  const int64_t output = (starts + axis.stride - 1) / axis.stride;
  const int64_t padding = std::max<int64_t>((output - 1) * axis.stride + span - input, 0) / 2;
  const auto narrow = [](int64_t number) { return static_cast<uint32_t>(number); };
  return Slide{narrow(input),       narrow(output),        narrow(taps),
               narrow(axis.stride), narrow(axis.dilation), narrow(padding)};
}

Scale ScaleOf(double factor) {
  // Beyond this the reference itself overflows. The comparison also catches NaN.
  if (!(std::abs(factor) < 0x1p30)) return {INT32_MAX, 30};
  int shift = 0;
  int64_t multiplier = std::llround(std::frexp(factor, &shift) * 0x1p31);
  if (multiplier == int64_t{1} << 31) {
    multiplier /= 2;
    ++shift;
  }
  return shift < -31 ? Scale{} : Scale{static_cast<int32_t>(multiplier), shift};
}

Encoding Limited(const Value& output, float low, float high) {
  const Encoding full = output.encoding();
  const auto limit = [&](float real) {
    const float steps = std::clamp(std::round(real / output.scale), -256.0F, 256.0F);
    return std::clamp(output.zero_point + static_cast<int32_t>(steps), full.low, full.high);
  };
  return {full.coding, limit(low), limit(high)};
}

}  // namespace trinity::model
