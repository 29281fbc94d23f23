// Operators on one element at a time. From 8 bits to 8 bits, each is a table of its 256 results.
#include <bit>
#include <cmath>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

struct Scales {
  float input;
  float output;
  float factor;  // the operator's option
};

// Takes a decoded input, and gives the value to encode.
using Function = int32_t (*)(int32_t x, const Scales& scales);

int32_t Requantize(int32_t x, const Scales& scales) {
  return Rescale(x, ScaleOf(double{scales.input} / scales.output));
}

// The activations divide in single precision.
int32_t Identity(int32_t x, const Scales& scales) {
  return Rescale(x, ScaleOf(scales.input / scales.output));
}

int32_t LeakyRelu(int32_t x, const Scales& scales) {
  if (x >= 0) return Identity(x, scales);
  return Rescale(x, ScaleOf(scales.input * scales.factor / scales.output));
}

int32_t ToSteps(float real, const Scales& scales) {
  const float steps = std::round(real * (1 / scales.output));
  return static_cast<int32_t>(steps >= -256 ? std::min(steps, 256.0F) : -256);
}

int32_t Logistic(int32_t x, const Scales& scales) {
  return ToSteps(1 / (1 + std::exp(-scales.input * static_cast<float>(x))), scales);
}

int32_t Tanh(int32_t x, const Scales& scales) {
  return ToSteps(std::tanh(scales.input * static_cast<float>(x)), scales);
}

// x * relu6(x + 3) / 6, in the reference's 16-bit fixed point.
int32_t HardSwish(int32_t x, const Scales& scales) {
  const auto times = [](int32_t value, Scale scale) {
    const int64_t multiplier =
        std::min<int64_t>((int64_t{scale.multiplier} + 0x8000) >> 16, INT16_MAX);
    return static_cast<int32_t>((value * multiplier + 0x4000) >> 15);
  };
  const auto saturate = [](int32_t value) { return std::clamp(value, INT16_MIN, INT16_MAX); };
  const Scale to_output = ScaleOf(scales.input / 128 / scales.output);
  const Scale to_gate = ScaleOf(scales.input / 128 / (3.0F / 32768));
  const int32_t fine = x * 128;
  const int32_t gate =
      to_gate.shift > 0
          ? saturate(2 * times(saturate(SaturatingShift(fine, to_gate.shift - 1)), to_gate))
          : RoundingShift(times(fine, to_gate), -to_gate.shift);
  const int32_t product = ((gate + 32768) >> 1) * times(fine, to_output) / 32768;
  return to_output.shift > 0 ? SaturatingShift(product, to_output.shift)
                             : RoundingShift(product, -to_output.shift);
}

// 1 / sqrt(x) for x of 1 to 255, by five steps of Newton's method with 28 fraction bits.
Scale InverseRoot(int32_t x) {
  if (x == 1) return {INT32_MAX, 0};
  const int pairs = (std::countl_zero(static_cast<uint32_t>(x)) - 1) / 2 - 1;
  const int32_t half_x = RoundingShift((x << 2 * pairs) >> 1, 1);
  int32_t root = 1 << 28;
  for (int step = 0; step < 5; ++step) {
    const int32_t cube = SaturatingShift(HighProduct(HighProduct(root, root), root), 6);
    root = SaturatingShift(HighProduct(3 << 27, root) - HighProduct(half_x, cube), 3);
  }
  constexpr int32_t kHalfRootOfTwo = 1518500250;
  const int shift = pairs - 11;
  return {HighProduct(root, kHalfRootOfTwo) << std::max(shift, 0), std::min(shift, 0)};
}

// The reference fails the run on a negative input. Here that counts as 0, and gives the maximum.
int32_t Rsqrt(int32_t x, const Scales& scales) {
  if (x <= 0) return INT32_MAX;
  constexpr int kFractionBits = 20;
  const Scale root = InverseRoot(x);
  const Scale scale = ScaleOf(1.0 / (std::sqrt(scales.input) * scales.output));
  return Rescale(Rescale(1, {root.multiplier, root.shift + kFractionBits}),
                 {scale.multiplier, scale.shift - kFractionBits});
}

Status LowerTable(const Node& node, Function function, float low, float high) {
  const Value input = TRY(node.QuantizedInput(0));
  const Value output = TRY(node.QuantizedOutput(input.shape));
  const Scales scales{input.scale, output.scale, node.options().factor};
  const Encoding encoding = Limited(output, low, high);
  ByteTable table;
  bool changes = input.type != output.type;
  for (size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = encoding.Encode(function(input.coding().Decode(byte), scales));
    changes = changes || table[byte] != byte;
  }
  if (!changes) return node.Alias(input, input.shape);
  return EmitLookup(node.builder, node.opcode, table, input, output);
}

template <Function kFunction>
Status LowerUnary(const Node& node) {
  return LowerTable(node, kFunction, -INFINITY, INFINITY);
}

template <int kLow, int kHigh>
Status LowerLimitedRelu(const Node& node) {
  return LowerTable(node, Identity, kLow, kHigh);
}

Status LowerRelu(const Node& node) { return LowerTable(node, Identity, 0, INFINITY); }

Status LowerQuantize(const Node& node) {
  const Value input = TRY(node.Input(0));
  if (input.type != ElementType::kFloat32) return LowerUnary<Requantize>(node);
  const Value output = TRY(node.QuantizedOutput(input.shape));
  if (const auto& before = input.quantized; before != nullptr && before->type == output.type &&
                                            before->scale == output.scale &&
                                            before->zero_point == output.zero_point) {
    return node.Alias(*before, input.shape);
  }
  return node.Emit(Quantize{input.elements(), output.scale, output.encoding()}, input, output);
}

Status LowerDequantize(const Node& node) {
  const Value input = TRY(node.QuantizedInput(0));
  const Value output = TRY(node.Output(input.shape));
  TRY(RequireSameType({.type = ElementType::kFloat32}, output));
  node.values[node.op.outputs[0]]->quantized = std::make_shared<Value>(input);
  return node.Emit(Dequantize{input.elements(), input.scale, input.coding()}, input, output);
}

}  // namespace

std::span<const Lowering> UnaryLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"QUANTIZE", Opcode::kRescale, LowerQuantize},
      Lowering{"DEQUANTIZE", Opcode::kRescale, LowerDequantize},
      Lowering{"RELU", Opcode::kRelu, LowerRelu},
      Lowering{"RELU6", Opcode::kRelu, LowerLimitedRelu<0, 6>},
      Lowering{"RELU_0_TO_1", Opcode::kRelu, LowerLimitedRelu<0, 1>},
      Lowering{"RELU_N1_TO_1", Opcode::kRelu, LowerLimitedRelu<-1, 1>},
      Lowering{"LEAKY_RELU", Opcode::kPrelu, LowerUnary<LeakyRelu>},
      Lowering{"HARD_SWISH", Opcode::kRelu, LowerUnary<HardSwish>},
      Lowering{"LOGISTIC", Opcode::kSigmoid, LowerUnary<Logistic>},
      Lowering{"TANH", Opcode::kTanh, LowerUnary<Tanh>},
      Lowering{"RSQRT", Opcode::kRsqrt, LowerUnary<Rsqrt>},
  };
  return kLowerings;
}

}  // namespace trinity::model
