// The part of RandomOperations for the operations on numbers of any width.
#include "tests/emul/sim/random_operations.h"

namespace trinity::test {

using namespace model;

WideCoding RandomOperations::AnyWideCoding(NumberType widest) {
  WideCoding coding{UpTo(2) == 1 ? NumberType::kInt16 : AnyKind(widest)};
  if (coding.type <= NumberType::kInt8 || UpTo(8) == 1) {
    coding.zero_point = Between(coding.lowest(), coding.highest());
  }
  return coding;
}

WideEncoding RandomOperations::AnyWideEncoding(NumberType widest) {
  WideEncoding output{AnyWideCoding(widest)};
  if (UpTo(3) == 1) output.low = Between(output.low, output.coding.zero_point);
  if (UpTo(3) == 1) output.high = Between(output.low, output.high);
  return output;
}

Spread RandomOperations::AnySpread(uint32_t count) {
  const uint32_t period = UpTo(8) == 1 ? 1 : AnyPeriod(count);
  return {period, UpTo(2) == 1 ? 1 : UpTo(count / period)};
}

WidePanelHeader RandomOperations::AnyWideHeader(int32_t usual_shift, int64_t bias_step) {
  WidePanelHeader header;
  for (size_t lane = 0; lane < kPanelChannels; ++lane) {
    header.bias[lane] = Between(-30000, 30000) * bias_step;
    header.multiplier[lane] = AnyScale(0).multiplier;
    header.shift[lane] = static_cast<int8_t>(usual_shift + Between(-1, 1));
  }
  return header;
}

WideConvolution RandomOperations::AnyWideConvolution() {
  const Convolution shape = AnyConvolution();
  WideConvolution op{shape.batch,
                     shape.rows,
                     shape.columns,
                     shape.input_channels,
                     shape.output_channels,
                     shape.depthwise != 0 ? shape.input_channels : 1,
                     AnyWideCoding(NumberType::kInt16),
                     UpTo(2) == 1 ? 0 : shape.weight_zero_point,
                     AnyKind(Accumulator::kUnscaled),
                     AnyWideEncoding(NumberType::kInt32)};
  if (UpTo(3) == 1) {
    op.groups = UpTo(7);
    op.input_channels = op.groups * UpTo(5);
    op.output_channels = op.groups * (UpTo(4) == 1 ? 8 * UpTo(2) : UpTo(11));
  } else if (op.groups == 1 && !large_ && UpTo(8) == 1) {
    op.input_channels = UpTo(130);
    op.output_channels = UpTo(9);
  }
  return op;
}

MatrixProduct RandomOperations::AnyMatrixProduct() {
  const uint32_t batch = UpTo(4);
  const auto input = [&] {
    return MatrixProduct::Input{AnySpread(batch), AnyWideCoding(NumberType::kInt16), UpTo(2) - 1};
  };
  const uint32_t depth = !large_ && UpTo(4) == 1 ? UpTo(600) : UpTo(40);
  MatrixProduct op{batch,
                   Size(14, 250),
                   depth,
                   UpTo(40),
                   input(),
                   input(),
                   UpTo(2) - 1,
                   {},
                   AnyKind(Accumulator::kUnscaled),
                   AnyWideEncoding(NumberType::kInt32)};
  const auto bits = [](WideCoding coding) {
    return 8 * static_cast<int32_t>(WidthOf(coding.type));
  };
  op.scale = AnyScale(std::min(bits(op.output.coding), 16) - 3 -
                      std::min(bits(op.first.coding) + bits(op.second.coding), 30));
  return op;
}

WidePool RandomOperations::AnyWidePool() {
  const Pool shape = AnyPool();
  WidePool op{shape.kind, shape.batch, shape.rows, shape.columns, shape.channels};
  if (UpTo(2) == 1) op.output = {{}, Between(-9000, 0), Between(0, 9000)};
  return op;
}

WideReduce RandomOperations::AnyWideReduce() {
  using enum WideReduce::Kind;
  WideReduce op{UpTo(2) == 1 ? kScaledSum : AnyKind(kScaledProduct),
                Size(5, 40),
                Size(40, 200),
                UpTo(2) == 1 ? 1 : UpTo(30),
                AnyWideCoding(NumberType::kInt16),
                AnyScale(-4),
                AnyKind(Accumulator::kUnscaled),
                AnyWideEncoding(NumberType::kInt32)};
  if (op.kind >= kScaledSum) return op;
  op.input = {AnyKind(NumberType::kFloat32)};
  const NumberType position = UpTo(2) == 1 ? NumberType::kInt32 : NumberType::kInt64;
  op.output = {{op.kind >= kArgMax ? position : op.input.type}};
  return op;
}

WideResize RandomOperations::AnyWideResize() {
  return {UpTo(2) == 1 ? NumberType::kInt16 : NumberType::kFloat32,
          UpTo(2),
          UpTo(9),
          UpTo(9),
          Size(12, 40),
          Size(12, 40),
          UpTo(22)};
}

QuantizedBinary RandomOperations::AnyQuantizedBinary() {
  const Pairing kind = UpTo(12) == 1 ? Pairing::kUncheckedDivide : AnyKind(Pairing::kDivide);
  const uint32_t count = Size(700, 40000);
  const auto input = [&] {
    return QuantizedBinary::Input{AnySpread(count), AnyWideCoding(NumberType::kInt16),
                                  AnyScale(-1)};
  };
  const bool squares = kind == Pairing::kSquaredDifference;
  return {kind,
          count,
          input(),
          input(),
          squares ? 0U : 15U,
          AnyScale(-15),
          AnyWideEncoding(NumberType::kInt16)};
}

PlainBinary RandomOperations::AnyPlainBinary() {
  const uint32_t count = Size(700, 40000);
  PlainBinary op{AnyKind(Pairing::kExclusiveOr), AnyKind(NumberType::kInt64), count,
                 AnySpread(count), AnySpread(count)};
  if (op.kind != Pairing::kExclusiveOr && UpTo(2) == 1) op.type = NumberType::kFloat32;
  if (UpTo(4) == 1) op.low = 0;
  if (UpTo(4) == 1) op.high = 6;
  return op;
}

Convert RandomOperations::AnyConvert() {
  const Convert::Kind kind = AnyKind(Convert::Kind::kSaturatingCast);
  const uint32_t count = Size(300, 20000);
  if (kind == Convert::Kind::kSaturatingCast) {
    constexpr std::array kTypes{NumberType::kUint8, NumberType::kInt16, NumberType::kInt32};
    return {kind, count, NumberType::kFloat32, kTypes[UpTo(3) - 1]};
  }
  if (kind == Convert::Kind::kCast) {
    return {kind, count, AnyKind(NumberType::kFloat32), AnyKind(NumberType::kFloat32)};
  }
  const WideCoding coding = AnyWideCoding(NumberType::kInt16);
  Convert op{kind, count, coding.type, NumberType::kFloat32, 0.37F, coding.zero_point};
  if (kind == Convert::Kind::kQuantize) std::swap(op.input, op.output);
  return op;
}

Normalize RandomOperations::AnyNormalize() {
  Normalize op{AnyKind(Normalize::Kind::kUnitLength), Size(5, 100), UpTo(60),
               AnyWideCoding(NumberType::kInt16), static_cast<float>(UpTo(1000)) / 3000};
  const bool softmax = op.kind == Normalize::Kind::kSoftmax;
  if (op.input.type == NumberType::kInt16 && (!softmax || UpTo(3) == 1)) {
    op.input = {NumberType::kFloat32};
  }
  const bool any_output = softmax && op.input.type <= NumberType::kInt8;
  op.output = any_output ? AnyKind(NumberType::kInt16) : op.input.type;
  return op;
}

IndexedCopy RandomOperations::AnyIndexedCopy() {
  IndexedCopy op{UpTo(3), UpTo(4), UpTo(9), UpTo(40), static_cast<NumberType>(UpTo(3) + 1),
                 UpTo(3)};
  for (size_t axis = 0; axis < op.rank; ++axis) op.sizes[axis] = UpTo(5);
  return op;
}

Lstm RandomOperations::AnyLstm() {
  Lstm op{UpTo(3),     UpTo(4),     UpTo(40),    UpTo(40),   UpTo(40),
          UpTo(2) - 1, UpTo(2) - 1, UpTo(2) - 1, UpTo(2) - 1};
  if (op.projects == 0) op.outputs = op.cells;
  for (Lstm::Gate& gate : op.gates) {
    gate = {AnyScale(-3), AnyScale(-3), UpTo(2) == 1 ? Scale{} : AnyScale(-17), AnyScale(-15)};
  }
  op.cell_fraction_bits = Between(9, 15);
  op.cell_limit = Between(0, 1) * 9000;
  op.hidden_scale = AnyScale(-23);
  op.hidden_zero_point = Between(-128, 127);
  op.projection_scale = AnyScale(-8);
  op.output_zero_point = Between(-128, 127);
  op.projection_limit = Between(0, 1) * 90;
  return op;
}

Detect RandomOperations::AnyDetect() {
  const uint32_t classes = UpTo(5);
  return {Size(20, 200), 3 + UpTo(3), classes, classes + UpTo(2) - 1, UpTo(9), UpTo(3),
          UpTo(4) - 1,   0.25F,       0.5F,    {10, 10, 5, 5}};
}

std::vector<Operation> RandomOperations::EachWideOperation() {
  const uint32_t count = Size(300, 20000);
  const NumberType type = AnyKind(NumberType::kFloat32);
  const uint32_t depth = UpTo(50);
  return {AnyWideConvolution(),
          AnyMatrixProduct(),
          AnyWidePool(),
          AnyWideReduce(),
          AnyWideResize(),
          AnyQuantizedBinary(),
          AnyPlainBinary(),
          PlainUnary{AnyKind(PlainUnary::Kind::kHardSwish), count},
          Requantize{count, AnyWideCoding(NumberType::kInt32), AnyScale(0), AnyScale(-2),
                     UpTo(2) - 1, AnyWideEncoding(NumberType::kInt32)},
          AnyConvert(),
          Curve{AnyKind(Curve::Kind::kTanh), count, static_cast<float>(UpTo(8)) / 16384},
          AnyNormalize(),
          Choose{count, type, AnySpread(count), AnySpread(count), AnySpread(count)},
          AnyIndexedCopy(),
          TopPositions{type, Size(4, 100), depth, UpTo(depth)},
          AnyLstm(),
          AnyDetect(),
          RunningSum{type, UpTo(4), UpTo(20), UpTo(9), UpTo(2) - 1, UpTo(2) - 1},
          LocalResponse{
              UpTo(9),
              UpTo(20),
              UpTo(4) - 1,
              UpTo(4) - 1,
              1,
              0.3F,
              0.75F,
              {type == NumberType::kFloat32 ? WideCoding{type} : AnyWideCoding(NumberType::kInt16),
               0.1F},
              {type == NumberType::kInt32 ? WideCoding{NumberType::kFloat32}
                                          : AnyWideCoding(NumberType::kInt16),
               0.01F}}};
}

void RandomOperations::MakeWidePlausible(const Operation& operation,
                                         std::span<const MutableByteView> operands) {
  // Puts make() at the start of each piece of `stride` bytes.
  const auto fill = [&](Role role, size_t stride, const auto& make) {
    for (size_t at = 0; at + stride <= operands[role].size(); at += stride) {
      const auto value = make();
      std::memcpy(&operands[role][at], &value, std::min(sizeof value, stride));
    }
  };
  const auto fill_headers = [&](size_t stride, int32_t shift) {
    fill(kWeights, stride, [&] { return AnyWideHeader(shift); });
  };
  if (const auto* convolution = std::get_if<WideConvolution>(&operation)) {
    const bool narrows =
        WidthOf(convolution->input.type) > WidthOf(convolution->output.coding.type);
    fill_headers(convolution->panel_bytes(), narrows ? -19 : -11);
  } else if (const auto* product = std::get_if<MatrixProduct>(&operation)) {
    fill_headers(sizeof(WidePanelHeader), product->scale.shift);
  } else if (const auto* copy = std::get_if<IndexedCopy>(&operation)) {
    size_t axis = 0;
    fill(kSecondInput, WidthOf(copy->index_type),
         [&] { return int64_t{UpTo(copy->sizes[axis++ % copy->rank]) - 1}; });
  } else if (std::holds_alternative<Lstm>(operation)) {
    // Small in every width, since biases and weights alternate.
    fill(kWeights, 1, [&] { return static_cast<int8_t>(Between(-1, 0)); });
  } else if (std::holds_alternative<Detect>(operation) ||
             std::holds_alternative<PlainUnary>(operation) ||
             std::holds_alternative<PlainBinary>(operation)) {
    for (const Role role : {kInput, kSecondInput, kWeights}) {
      fill(role, sizeof(float), [&] { return static_cast<float>(Between(-8, 24)) / 16; });
    }
  }
}

}  // namespace trinity::test
