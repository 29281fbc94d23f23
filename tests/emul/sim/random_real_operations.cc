// The part of RandomOperations for the operations that Circle models need.
#include <bit>
#include <cstring>

#include "tests/emul/sim/random_operations.h"

namespace trinity::test {

using namespace model;

// Numbers span about -4 to 4. A scale that is a power of two makes ties common.
RealCoding RandomOperations::AnyRealCoding() {
  const WideCoding stored = AnyWideCoding(NumberType::kInt16);
  const float usual = stored.type == NumberType::kInt16 ? 0x1p-13F : 0x1p-5F;
  if (UpTo(30) == 1) return {stored, std::array{0.0F, 1e-40F, 1e37F}[Between(0, 2)]};
  return {stored, UpTo(3) == 1 ? usual : usual * static_cast<float>(UpTo(2000)) / 777};
}

RealEncoding RandomOperations::AnyRealEncoding() {
  const WideEncoding stored = AnyWideEncoding(NumberType::kInt16);
  const float usual = stored.coding.type == NumberType::kInt16 ? 0x1p-12F : 0x1p-4F;
  return {stored, UpTo(3) == 1 ? usual : usual * static_cast<float>(UpTo(1000)) / 777};
}

Int16Convolution RandomOperations::AnyInt16Convolution() {
  const Convolution shape = AnyConvolution();
  Int16Convolution op{shape.batch,           shape.rows,     shape.columns, shape.input_channels,
                      shape.output_channels, shape.depthwise};
  // Deep enough for sums to be carried, also in the middle of a run of taps.
  if (op.depthwise == 0 && !large_ && UpTo(6) == 1) {
    op.input_channels = UpTo(300);
    op.output_channels = UpTo(9);
  }
  if (UpTo(2) == 1) op.low = Between(-9000, 0);
  if (UpTo(3) == 1) op.high = Between(0, 9000);
  return op;
}

RealBinary RandomOperations::AnyRealBinary() {
  const uint32_t count = Size(700, 40000);
  const auto input = [&] {
    return RealBinary::Input{AnySpread(count),
                             UpTo(4) == 1 ? RealCoding{{NumberType::kFloat32}} : AnyRealCoding()};
  };
  return {AnyKind(Pairing::kPower), count, input(), input(), AnyRealEncoding()};
}

std::vector<Operation> RandomOperations::EachRealOperation() {
  Convolution convolution = AnyConvolution();
  convolution.weight_zero_point = 0;
  const Pool pool = AnyPool();
  const Resize resize = AnyResize();
  return {
      ChannelConvolution{convolution},
      AnyInt16Convolution(),
      RealUnary{{AnyKind(PlainUnary::Kind::kHardSwish), Size(300, 9000)},
                AnyRealCoding(),
                AnyRealEncoding()},
      AnyRealBinary(),
      RealAverage{pool.batch, pool.rows, pool.columns, pool.channels, AnyRealCoding(),
                  AnyRealEncoding()},
      RealResize{resize.batch, resize.input_rows, resize.input_columns, resize.output_rows,
                 resize.output_columns, resize.channels, AnyRealCoding(), AnyRealEncoding()},
      RealSoftmax{Size(5, 200), Size(40, 300), AnyRealCoding(), AnyRealEncoding()},
      Standardize{AnyKind(Standardize::Kind::kRootMeanSquare), UpTo(3), Size(20, 600), UpTo(40),
                  static_cast<float>(Between(0, 2)) / 1000, AnyRealCoding(), AnyRealEncoding()}};
}

void RandomOperations::MakeRealPlausible(const Operation& operation,
                                         std::span<const MutableByteView> operands) {
  const auto fill_with_floats = [&](Role role) {
    for (size_t at = 0; at < operands[role].size(); at += sizeof(float)) {
      const float number = static_cast<float>(Between(-64, 64)) / 32;
      std::memcpy(&operands[role][at], &number, sizeof number);
    }
  };
  if (const auto* convolution = std::get_if<Int16Convolution>(&operation)) {
    const int32_t shift =
        -16 - static_cast<int32_t>(std::bit_width(convolution->geometry().depth())) / 2;
    for (size_t at = 0; at < operands[kWeights].size(); at += convolution->panel_bytes()) {
      const WidePanelHeader header = AnyWideHeader(shift, 1 << 16);
      std::memcpy(&operands[kWeights][at], &header, sizeof header);
    }
  } else if (const auto* binary = std::get_if<RealBinary>(&operation)) {
    if (binary->first.type() == NumberType::kFloat32) fill_with_floats(kInput);
    if (binary->second.type() == NumberType::kFloat32) fill_with_floats(kSecondInput);
  } else if (std::holds_alternative<Standardize>(operation)) {
    fill_with_floats(kWeights);
  }
}

}  // namespace trinity::test
