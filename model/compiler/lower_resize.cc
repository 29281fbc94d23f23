// The conventions of resizing live here, as the table of taps that the instruction follows.
#include <cmath>

#include "model/compiler/lowerings.h"

namespace trinity::model {
namespace {

// Each row and column has a tap, so a tiny file could otherwise ask for gigabytes of them.
constexpr int64_t kMaxResizedSide = 65536;

// Input size over output size, along one axis.
struct Ratio {
  int64_t input;
  int64_t output;

  float real() const { return static_cast<float>(input) / static_cast<float>(output); }
};

ResizeTap Tap(int64_t first, int64_t second, float fraction) {
  const auto index = [](int64_t i) {
    return static_cast<uint32_t>(std::clamp<int64_t>(i, 0, INT32_MAX));
  };
  return {index(first), index(second), fraction};
}

ResizeTap NearestTap(int64_t position, Ratio ratio, const Options& options) {
  const float centre = static_cast<float>(position) + (options.half_pixel_centers ? 0.5F : 0);
  const float source = centre * ratio.real();
  const auto index = static_cast<int64_t>(options.align_corners ? std::round(source) : source);
  return Tap(index, index, 0);
}

ResizeTap FixedPointTap(int64_t position, Ratio ratio, const Options& options) {
  const int64_t step = (1024 * ratio.input + ratio.output / 2) / ratio.output;
  const int64_t source = position * step + (options.half_pixel_centers ? step / 2 - 512 : 0);
  const int64_t first = std::max<int64_t>(source / 1024, 0);
  return Tap(first, (source + 1023) / 1024, static_cast<float>(source - 1024 * first) / 1024);
}

ResizeTap FloatTap(int64_t position, Ratio ratio, const Options& options) {
  const auto real = static_cast<float>(position);
  const float source =
      options.half_pixel_centers ? std::fma(real + 0.5F, ratio.real(), -0.5F) : real * ratio.real();
  const float first = std::max(std::floor(source), 0.0F);
  return Tap(static_cast<int64_t>(first), static_cast<int64_t>(std::ceil(source)), source - first);
}

std::vector<ResizeTap> TapsOf(const Resize& op, const Options& options) {
  constexpr std::array kTapOfKind{NearestTap, FixedPointTap, FloatTap};
  std::vector<ResizeTap> taps;
  for (const Ratio sizes :
       {Ratio{op.input_rows, op.output_rows}, Ratio{op.input_columns, op.output_columns}}) {
    const int64_t less = options.align_corners && sizes.output > 1 ? 1 : 0;
    const Ratio ratio{sizes.input - less, sizes.output - less};
    for (int64_t i = 0; i < sizes.output; ++i) {
      taps.push_back(
          kTapOfKind[static_cast<size_t>(op.kind)](i, ratio, options).Within(sizes.input));
    }
  }
  return taps;
}

// With fractions this short, float32 never rounds, so the quicker fixed point gives the same.
bool IsShort(const ResizeTap& tap) { return std::trunc(tap.fraction * 128) == tap.fraction * 128; }

Status LowerResize(const Node& node) {
  const Value input = TRY(node.QuantizedInput(0));
  TRY(RequireRank(input, 4));
  const Dims size = TRY(node.Integers(1));
  if (size.size() != 2) return Unfit("its size is not a height and a width");
  if (std::max(size[0], size[1]) > kMaxResizedSide) {
    return Unfit("it resizes to more than {} rows or columns", kMaxResizedSide);
  }
  const Value output = TRY(node.Output({input.shape[0], size[0], size[1], input.shape[3]}));
  TRY(RequireSameType(input, output));

  using enum Resize::Kind;
  const auto narrow = [](int64_t number) { return static_cast<uint32_t>(number); };
  const Resize::Kind bilinear = input.type == ElementType::kInt8 ? kFixedPoint : kFloat;
  Resize op{.kind = node.opcode == Opcode::kResizeNearest ? kNearest : bilinear,
            .batch = narrow(input.shape[0]),
            .input_rows = narrow(input.shape[1]),
            .input_columns = narrow(input.shape[2]),
            .output_rows = narrow(size[0]),
            .output_columns = narrow(size[1]),
            .channels = narrow(input.shape[3]),
            .is_signed = input.coding().is_signed};
  TRY(node.builder.CheckRoomForConstant(SpansOf(op)[kWeights]));
  const std::vector<ResizeTap> taps = TapsOf(op, node.options());
  if (op.kind == kFloat && std::ranges::all_of(taps, IsShort)) op.kind = kFixedPoint;
  if (std::ranges::all_of(taps, [](const ResizeTap& tap) { return tap.fraction == 0; })) {
    op.kind = kNearest;
  }
  return node.Emit(op, input, output, std::as_bytes(std::span(taps)));
}

}  // namespace

std::span<const Lowering> ResizeLowerings() {
  static constexpr std::array kLowerings{
      Lowering{"RESIZE_BILINEAR", Opcode::kResizeBilinear, LowerResize},
      Lowering{"RESIZE_NEAREST_NEIGHBOR", Opcode::kResizeNearest, LowerResize},
  };
  return kLowerings;
}

}  // namespace trinity::model
