#include "tests/compiler/circle_cases.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "compiler/tensor.h"
#include "emul/sim/reference/numbers.h"

namespace trinity::test {
namespace {

using Operand = CircleCase::Operand;

const Operand kPicture{{2, 6, 4, 4}};
const Operand kPositive{{2, 6, 4, 4}, 0.1F, 4};
const Operand kChannels{{4}, -1.5F, 0.7F};

Operand List(std::vector<int32_t> integers, std::vector<int32_t> shape = {}) {
  if (shape.empty()) shape = {static_cast<int32_t>(integers.size())};
  return {.shape = std::move(shape), .integers = std::move(integers)};
}

Operand Scalar(int32_t integer) { return {.integers = {integer}}; }

int32_t Bits(float number) { return std::bit_cast<int32_t>(number); }

void AddArithmetic(std::vector<CircleCase>& cases) {
  for (const char* name : {"ABS",
                           "CEIL",
                           "COS",
                           "ELU",
                           "EXP",
                           "FLOOR",
                           "GELU",
                           "HARD_SWISH",
                           "LOGISTIC",
                           "NEG",
                           "RELU",
                           "RELU6",
                           "RELU_0_TO_1",
                           "RELU_N1_TO_1",
                           "ROUND",
                           "SIGN",
                           "SIN",
                           "SQUARE",
                           "TANH",
                           "ZEROS_LIKE",
                           "CAST",
                           "LOG_SOFTMAX",
                           "L2_NORMALIZATION"}) {
    cases.push_back({name, {kPicture}});
  }
  for (const char* name : {"LOG", "RSQRT", "SQRT"}) cases.push_back({name, {kPositive}});
  for (const char* name :
       {"ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"}) {
    cases.push_back({name, {kPicture, kChannels}});
    // Output steps so fine that the integer instructions would lose digits or overflow.
    cases.push_back({.name = name, .operands = {kPicture, kPicture}, .low = -1e-4F, .high = 2e-4F});
  }
  for (const char* name : {"DIV", "FLOOR_DIV", "FLOOR_MOD"}) {
    cases.push_back({name, {kPicture, kPositive}});
  }
  for (const char* name :
       {"EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"}) {
    cases.push_back({.name = name,
                     .operands = {{{400}, -0.003F, 0.005F}, {{400}, -0.001F, 0.002F}},
                     .plain_output = TfliteBuilder::kBool});
  }
  cases.insert(cases.end(),
               {{"POW", {kPositive, kChannels}},
                {"ADD_N", {kPicture, kPositive, kPicture}},
                {"DIV", {kPicture, kPositive}, 29, {1}},
                {"GELU", {kPicture}, 116, {1}},
                {"LEAKY_RELU", {kPicture}, 75, {Bits(0.3F)}},
                {"SOFTMAX", {{{3, 700}, -9, 9}}, 9, {Bits(0.7F)}, 0, 0.05F},
                {.name = "CAST", .operands = {kPicture}, .plain_output = TfliteBuilder::kInt32},
                {"CAST", {List({-1, 0, 2, 7})}}});
}

void AddWindowsAndAxes(std::vector<CircleCase>& cases) {
  for (const char* name : {"AVERAGE_POOL_2D", "MAX_POOL_2D"}) {
    cases.push_back({name, {kPicture}, 5, {0, 2, 1, 3, 3}});
    cases.push_back({name, {{{1, 6, 4, 9}, -70, 50}}, 5, {1, 1, 1, 2, 2, 3}, 0, 7});
  }
  for (const char* name : {"MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"}) {
    cases.push_back({name, {kPicture, List({0, 2})}});
  }
  cases.insert(cases.end(), {{"MEAN", {{{300, 500}, 0, 3}, List({0, 1})}},
                             {"SUM", {kPicture, List({1})}, 0, {}, -3, 5},
                             {"CUMSUM", {kPicture, Scalar(1)}},
                             {"RESIZE_BILINEAR", {kPicture, List({7, 9})}},
                             {"RESIZE_BILINEAR", {kPicture, List({13, 3})}, 15, {0, 0, 1}},
                             {"RESIZE_BILINEAR", {kPicture, List({7, 9})}, 15, {0, 0, 0, 1}, -3, 5},
                             {"RESIZE_NEAREST_NEIGHBOR", {kPicture, List({7, 9})}},
                             {.name = "ARG_MAX",
                              .operands = {kPicture, Scalar(3)},
                              .plain_output = TfliteBuilder::kInt32},
                             {.name = "TOPK_V2",
                              .operands = {kPicture, Scalar(2)},
                              .outputs = 2,
                              .plain_output = TfliteBuilder::kInt32}});
}

void AddMovement(std::vector<CircleCase>& cases) {
  const Operand margins = List({0, 0, 1, 2, 2, 1, 0, 0}, {4, 2});
  const Operand one{{}, -1, 1};
  const Operand condition{.shape = {4}, .integers = {1, 0, 0, 1}, .is_condition = true};
  cases.insert(cases.end(),
               {{"BATCH_TO_SPACE_ND", {kPicture, List({2, 1}), List({0, 1, 0, 0}, {2, 2})}},
                {"BROADCAST_TO", {kChannels, List({3, 4})}},
                {"CONCATENATION", {kPicture, kPositive}, 10, {3}},
                {"DEPTH_TO_SPACE", {kPicture}, 94, {2}},
                {"EMBEDDING_LOOKUP", {List({1, 0}), kPicture}},
                {"EXPAND_DIMS", {kPicture, Scalar(1)}},
                {"FILL", {List({2, 3}), one}},
                {"GATHER", {kPicture, List({1, 0, 1})}},
                {"GATHER_ND", {kPicture, List({1, 5}, {1, 2})}},
                {"MIRROR_PAD", {kPicture, margins}},
                {"ONE_HOT", {List({2, 0}), Scalar(3), one, {{}, 0, 2}}},
                {"PACK", {kPicture, kPositive}},
                {"PAD", {kPicture, margins}},
                {"PADV2", {kPicture, margins, one}},
                {"RESHAPE", {kPicture, List({-1})}},
                {"REVERSE_V2", {kPicture, List({1})}},
                {"SELECT", {condition, kChannels, {{4}}}},
                {"SELECT_V2", {condition, kPicture, kChannels}},
                {"SLICE", {kPicture, List({0, 1, 0, 1}), List({2, 3, 4, 2})}},
                {"SPACE_TO_BATCH_ND", {kPicture, List({2, 1}), List({1, 1, 0, 1}, {2, 2})}},
                {"SPACE_TO_DEPTH", {kPicture}, 19, {2}},
                {.name = "SPLIT", .operands = {Scalar(1), kPicture}, .outputs = 3},
                {.name = "SPLIT_V", .operands = {kPicture, List({1, 5}), Scalar(1)}, .outputs = 2},
                {"SQUEEZE", {{{1, 30, 1}}}},
                {"STRIDED_SLICE", {kPicture, List({0, 5}), List({2, 0}), List({1, -2})}},
                {"TILE", {kChannels, List({3})}},
                {"TRANSPOSE", {kPicture, List({3, 1, 0, 2})}},
                {.name = "UNPACK", .operands = {kPicture}, .outputs = 2}});
}

model::WideCoding StoredCoding(const FileTensor& tensor) {
  return {tensor.type == TfliteBuilder::kUint8 ? model::NumberType::kUint8
                                               : model::NumberType::kInt16};
}

}  // namespace

FileTensor Calibrated(std::vector<int32_t> shape, TfliteBuilder::Type type, float low, float high) {
  TfliteBuilder::Tensor tensor{std::move(shape), type};
  low = std::min(low, 0.0F);
  if (type == TfliteBuilder::kUint8) {
    tensor.scales = {(high - low) / 255};
    tensor.zero_points = {std::lround(-low / tensor.scales[0])};
  } else if (type == TfliteBuilder::kInt16) {
    tensor.scales = {std::max(-low, high) / 32767};
    tensor.zero_points = {0};
  }
  return tensor;
}

Reals Dequantized(const FileTensor& tensor, ByteView bytes) {
  const model::WideCoding coding = StoredCoding(tensor);
  Reals reals(bytes.size() / WidthOf(coding.type));
  for (size_t i = 0; i < reals.size(); ++i) {
    const size_t channel = i * tensor.scales.size() / reals.size();
    const int32_t stored =
        sim::LoadDecoded(coding, reinterpret_cast<const uint8_t*>(bytes.data()), i);
    reals[i] = static_cast<float>(stored - tensor.zero_points[channel]) * tensor.scales[channel];
  }
  return reals;
}

Bytes Quantized(const FileTensor& tensor, const Reals& reals) {
  const model::WideEncoding encoding{StoredCoding(tensor)};
  Bytes bytes(reals.size() * WidthOf(encoding.coding.type));
  for (size_t i = 0; i < reals.size(); ++i) {
    const size_t channel = i * tensor.scales.size() / reals.size();
    const int64_t steps =
        sim::StepsOf(reals[i], tensor.scales[channel]) + tensor.zero_points[channel];
    sim::StoreEncoded(encoding, reinterpret_cast<uint8_t*>(bytes.data()), i,
                      static_cast<int32_t>(steps));
  }
  return bytes;
}

Bytes RandomContents(const FileTensor& tensor, float low, float high) {
  static std::mt19937 random(1);
  Reals reals(model::Elements(model::Dims(tensor.shape.begin(), tensor.shape.end())));
  for (float& real : reals) {
    real = low + (high - low) * static_cast<float>(random() % 10007) / 10006;
  }
  return Quantized(tensor, reals);
}

FileTensor InTheScales(TfliteBuilder::Type type, const Reals& values) {
  FileTensor tensor{{static_cast<int32_t>(values.size())}, type};
  Reals signs;
  for (const float value : values) {
    tensor.scales.push_back(1);
    tensor.zero_points.push_back(type == TfliteBuilder::kUint8 && value < 0 ? 1 : 0);
    signs.push_back(value < 0 ? -1 : 1);
  }
  tensor.data = Quantized(tensor, signs);
  std::ranges::transform(values, tensor.scales.begin(),
                         [](float value) { return std::abs(value); });
  return tensor;
}

TfliteBuilder OneOperator(const FileTensor& input, TfliteBuilder::Operator op,
                          const std::vector<FileTensor>& constants, const FileTensor& output) {
  TfliteBuilder file{.is_circle = true};
  op.inputs = {file.Input(input)};
  for (const FileTensor& constant : constants) op.inputs.push_back(file.Add(constant));
  file.outputs = op.outputs = {file.Add(output)};
  file.operators = {op};
  return file;
}

TfliteBuilder PointwiseByChannel(TfliteBuilder::Type type, int32_t groups) {
  FileTensor weights{{36, 1, 1, 6 / groups}, type};
  for (int channel = 0; channel < 36; ++channel) {
    const FileTensor own = Calibrated({}, type, -1 - static_cast<float>(channel % 7),
                                      1 + static_cast<float>(channel % 5));
    weights.scales.push_back(own.scales[0]);
    weights.zero_points.push_back(own.zero_points[0]);
  }
  weights.data = RandomContents(weights, -1, 1);
  return OneOperator(Calibrated({1, 3, 3, 6}, type, -1, 2), {"CONV_2D", {}, {}, 1, {0, 1, 1}},
                     {weights}, Calibrated({}, type, -9, 9));
}

TfliteBuilder CircleCase::File(TfliteBuilder::Type type) const {
  TfliteBuilder file{.is_circle = true};
  TfliteBuilder::Operator op{name, {}, {}, options_tag, options};
  for (const Operand& operand : operands) {
    if (operand.integers.empty()) {
      op.inputs.push_back(file.Input(Calibrated(operand.shape, type, operand.low, operand.high)));
      continue;
    }
    TfliteBuilder::Tensor& constant =
        file.tensors[op.inputs.emplace_back(file.Integers(operand.integers))];
    constant.shape = operand.shape;
    if (!operand.is_condition) continue;
    constant.type = TfliteBuilder::kBool;
    constant.data.clear();
    for (const int32_t truth : operand.integers) {
      constant.data.push_back(static_cast<std::byte>(truth));
    }
  }
  for (size_t i = 1; i <= outputs; ++i) {
    const bool is_plain = i == outputs && plain_output != TfliteBuilder::kFloat32;
    op.outputs.push_back(file.Add(
        Calibrated({}, is_plain ? plain_output : type, low, high * static_cast<float>(i))));
  }
  file.outputs = op.outputs;
  file.operators = {op};
  return file;
}

std::vector<CircleCase> CircleCases() {
  std::vector<CircleCase> cases;
  AddArithmetic(cases);
  AddWindowsAndAxes(cases);
  AddMovement(cases);
  return cases;
}

}  // namespace trinity::test
