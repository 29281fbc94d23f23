#include "tests/emul/sim/random_operations.h"

#include <bit>

namespace trinity::test {

using namespace model;

Coding RandomOperations::AnyCoding() {
  Coding coding{UpTo(2) - 1};
  coding.zero_point =
      std::clamp(coding.lowest() + Between(-40, 295), coding.lowest(), coding.highest());
  return coding;
}

Encoding RandomOperations::AnyEncoding() {
  const Coding coding = AnyCoding();
  const std::array lows{coding.lowest(), coding.zero_point, coding.lowest() + Between(0, 100)};
  const int32_t low = lows[Between(0, 2)];
  return {coding, low, UpTo(3) == 1 ? Between(low, coding.highest()) : coding.highest()};
}

// A multiplier of exactly a half makes ties common.
Scale RandomOperations::AnyScale(int32_t usual_shift) {
  if (UpTo(8) == 1) return {Between(0, INT32_MAX), Between(-31, 31)};
  return {UpTo(4) == 1 ? 1 << 30 : Between(1 << 30, INT32_MAX), usual_shift + Between(-1, 1)};
}

Slide RandomOperations::AnySlide(bool for_pool) {
  Slide slide{.input = Size(9, 40), .taps = Size(5, 3), .stride = UpTo(2) == 1 ? 1 : UpTo(4)};
  if (for_pool) {
    slide.padding = UpTo(slide.taps) - 1;
    slide.output = UpTo((slide.input + slide.padding - 1) / slide.stride + 1);
    return slide;
  }
  slide.dilation = UpTo(3) == 1 ? UpTo(7) : 1;
  slide.padding = UpTo(slide.taps * slide.dilation + 1) - 1;
  slide.output = slide.input / slide.stride + UpTo(3);
  return slide;
}

uint32_t RandomOperations::AnyPeriod(uint32_t count) {
  return std::array{count, count, UpTo(count), UpTo(std::min(count, 70U))}[Between(0, 3)];
}

Copy RandomOperations::AnyCopy() {
  Copy op;
  op.axes.back() = {UpTo(70), std::array{1, 1, 0, -1, 3}[Between(0, 4)], UpTo(4) == 1 ? 2U : 1U};
  const size_t transposed = op.axes.back().source_stride > 1 ? UpTo(5) - 1 : op.axes.size();
  for (size_t i = op.axes.size() - 1; i-- > 0;) {
    const Copy::Axis inner = op.axes[i + 1];
    op.axes[i] = {Size(2, 4), Between(-80, 80), inner.count * inner.target_stride + UpTo(2) - 1};
    if (i == transposed) op.axes[i] = {UpTo(30), 1, op.axes[i].target_stride};
  }
  return op;
}

Convolution RandomOperations::AnyConvolution() {
  Convolution op{UpTo(2),     AnySlide(false), AnySlide(false),    Size(20, 12), UpTo(41),
                 UpTo(2) - 1, AnyCoding(),     Between(-128, 127), AnyEncoding()};
  if (UpTo(3) == 1) op.weight_zero_point = 0;
  if (UpTo(6) == 1) {
    // Several blocks of the widest vectors.
    op.output_channels = UpTo(150);
    op.rows.output = UpTo(3);
  } else if (UpTo(6) == 1) {
    // Few channels and many pixels, which are folded.
    op.output_channels = UpTo(8);
    op.input_channels = UpTo(5);
    op.columns.output = 8 * UpTo(20);
    op.columns.input = op.columns.output * op.columns.stride + UpTo(3) - 2;
    op.rows.output += 12;
    op.rows.input += 12;
  }
  if (UpTo(4) == 1) {
    op.rows = {op.rows.input, op.rows.input};
    op.columns = {op.columns.input, op.columns.input};
  }
  if (UpTo(4) == 1) {
    // The form that has kernels of its own.
    for (Slide* slide : {&op.rows, &op.columns}) {
      *slide = {slide->input, slide->input + UpTo(6), 3, 1, 1, UpTo(3) - 1};
    }
    op.input_channels = 2 * UpTo(12);
  }
  if (UpTo(3) == 1) op.output_channels = RoundUp(op.output_channels, 8);
  if (op.depthwise != 0) op.input_channels = op.output_channels;
  return op;
}

Pool RandomOperations::AnyPool() {
  Pool op{AnyKind(Pool::Kind::kAverage),
          UpTo(2),
          AnySlide(true),
          AnySlide(true),
          UpTo(70),
          AnyEncoding()};
  op.output.coding.zero_point = 0;
  return op;
}

Reduce RandomOperations::AnyReduce() {
  Reduce op{AnyKind(Reduce::Kind::kArgMin),
            Size(5, 60),
            Size(40, 300),
            UpTo(2) == 1 ? 1 : UpTo(70),
            1,
            AnyCoding(),
            AnyScale(-4),
            AnyEncoding()};
  if (op.kind >= Reduce::Kind::kArgMax) op.output_bytes = 4 * UpTo(2);
  return op;
}

Binary RandomOperations::AnyBinary() {
  const Binary::Kind kind = AnyKind(Binary::Kind::kMinimum);
  const uint32_t count = Size(200, 40000);
  const bool linear = kind == Binary::Kind::kAdd || kind == Binary::Kind::kSubtract;
  return {kind,
          count,
          {AnyPeriod(count), AnyCoding(), AnyScale(-1)},
          {AnyPeriod(count), AnyCoding(), AnyScale(-1)},
          linear ? 20U : 1U,
          AnyScale(linear ? -19 : -7),
          AnyEncoding()};
}

WeightedSum RandomOperations::AnyWeightedSum() {
  const uint32_t count = Size(200, 60000);
  const uint32_t shift = UpTo(32) - 1;
  const int32_t most = INT32_MAX >> (31 - shift);
  return {count,
          {AnyPeriod(count), AnyCoding(), Between(-most, most)},
          {AnyPeriod(count), AnyCoding(), Between(-most, most)},
          Between(-most, most),
          shift,
          AnyEncoding()};
}

Resize RandomOperations::AnyResize() {
  Resize op{AnyKind(Resize::Kind::kFloat),
            UpTo(2),
            UpTo(9),
            UpTo(9),
            Size(12, 70),
            Size(12, 70),
            UpTo(22)};
  if (op.kind != Resize::Kind::kFloat) op.is_signed = UpTo(2) - 1;
  return op;
}

Operation RandomOperations::Make(size_t index) {
  large_ = UpTo(8) == 1;
  const uint32_t count = Size(200, 60000);
  const float scale = UpTo(2) == 1 ? 0.25F : static_cast<float>(UpTo(1000)) / 777;
  const std::array each = std::to_array<Operation>(
      {AnyCopy(), AnyConvolution(), AnyPool(), AnyReduce(), AnyBinary(), AnyWeightedSum(),
       Lookup{count}, Quantize{count, scale, AnyEncoding()}, Dequantize{count, scale, AnyCoding()},
       Softmax{Size(5, 200), Size(40, 300), UpTo(2) - 1, UpTo(2) - 1}, AnyResize()});
  if (index < each.size()) return each[index];
  constexpr size_t kFirstReal = Operation(ChannelConvolution{}).index();
  if (index >= kFirstReal) return EachRealOperation().at(index - kFirstReal);
  return EachWideOperation().at(index - each.size());
}

void RandomOperations::FillWithNoise(MutableByteView bytes) {
  for (size_t i = 0; i < bytes.size(); i += sizeof(uint32_t)) {
    const uint32_t word = random_();
    std::memcpy(&bytes[i], &word, std::min(sizeof word, bytes.size() - i));
  }
}

void RandomOperations::MakePlausible(const Operation& operation,
                                     std::span<const MutableByteView> operands) {
  const MutableByteView input = operands[kInput];
  const MutableByteView weights = operands[kWeights];
  const auto put = [](MutableByteView bytes, size_t offset, const auto& value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
  };
  if (const auto* op = std::get_if<Convolution>(&operation)) {
    for (size_t panel = 0; panel < op->panels(); ++panel) {
      const int32_t shift =
          UpTo(4) == 1 ? -2 : -8 - static_cast<int32_t>(std::bit_width(op->depth())) / 2;
      PanelHeader header;
      for (size_t lane = 0; lane < kPanelChannels; ++lane) {
        header.bias[lane] = Between(-300, 300);
        header.multiplier[lane] = AnyScale(0).multiplier;
        header.shift[lane] = static_cast<int8_t>(shift + Between(-1, 1));
      }
      put(weights, panel * op->panel_bytes(), header);
    }
  } else if (const auto* by_channel = std::get_if<ChannelConvolution>(&operation)) {
    MakePlausible(by_channel->base, operands);
  } else if (const auto* quantize = std::get_if<Quantize>(&operation)) {
    for (size_t at = 0; at < input.size(); at += sizeof(float)) {
      const float half_steps = static_cast<float>(Between(-600, 600)) / 2 * quantize->scale;
      put(input, at, std::bit_cast<uint32_t>(half_steps) + Between(-1, 1));
    }
  } else if (std::holds_alternative<Resize>(operation) ||
             std::holds_alternative<WideResize>(operation) ||
             std::holds_alternative<RealResize>(operation)) {
    for (size_t at = 0; at < weights.size(); at += sizeof(ResizeTap)) {
      const uint32_t first = UpTo(5) - 1;
      const float fraction = UpTo(3) == 1 ? 0.5F : static_cast<float>(Between(-300, 999)) / 1000;
      put(weights, at, ResizeTap{first, first + UpTo(2) - 1, fraction});
    }
  } else {
    MakeWidePlausible(operation, operands);
    MakeRealPlausible(operation, operands);
  }
}

}  // namespace trinity::test
