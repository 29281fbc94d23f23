// The conventions of resizing live here, as the table of taps that the instruction follows.
#include <cmath>

#include "compiler/operators/definitions.h"
#include "compiler/operators/real.h"

namespace trinity::model {
namespace {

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

ResizeTap NearestTap(int64_t position, Ratio ratio, ResizeOptions alignment) {
  const float centre = static_cast<float>(position) + (alignment.half_pixel_centers ? 0.5F : 0);
  const float source = centre * ratio.real();
  const auto index = static_cast<int64_t>(alignment.align_corners ? std::round(source) : source);
  return Tap(index, index, 0);
}

ResizeTap FixedPointTap(int64_t position, Ratio ratio, ResizeOptions alignment) {
  const int64_t step = (1024 * ratio.input + ratio.output / 2) / ratio.output;
  const int64_t source = position * step + (alignment.half_pixel_centers ? step / 2 - 512 : 0);
  const int64_t first = std::max<int64_t>(source / 1024, 0);
  return Tap(first, (source + 1023) / 1024, static_cast<float>(source - 1024 * first) / 1024);
}

ResizeTap FloatTap(int64_t position, Ratio ratio, ResizeOptions alignment) {
  const auto real = static_cast<float>(position);
  const float source = alignment.half_pixel_centers ? std::fma(real + 0.5F, ratio.real(), -0.5F)
                                                    : real * ratio.real();
  const float first = std::max(std::floor(source), 0.0F);
  return Tap(static_cast<int64_t>(first), static_cast<int64_t>(std::ceil(source)), source - first);
}

std::vector<ResizeTap> TapsOf(const Resize& op, ResizeOptions alignment) {
  constexpr std::array kTapOfKind{NearestTap, FixedPointTap, FloatTap};
  std::vector<ResizeTap> taps;
  for (const Ratio sizes :
       {Ratio{op.input_rows, op.output_rows}, Ratio{op.input_columns, op.output_columns}}) {
    const int64_t less = alignment.align_corners && sizes.output > 1 ? 1 : 0;
    const Ratio ratio{sizes.input - less, sizes.output - less};
    for (int64_t i = 0; i < sizes.output; ++i) {
      taps.push_back(
          kTapOfKind[static_cast<size_t>(op.kind)](i, ratio, alignment).Within(sizes.input));
    }
  }
  return taps;
}

// With fractions this short, float32 never rounds, so the quicker fixed point gives the same.
bool IsShort(const ResizeTap& tap) { return std::trunc(tap.fraction * 128) == tap.fraction * 128; }

Status EmitResize(Emitter& out, Opcode opcode, Resize resize, ResizeOptions alignment) {
  const Value input = out.Input(0);
  const std::vector<ResizeTap> taps = TapsOf(resize, alignment);
  if (input.has_8_bits() && resize.kind == Resize::Kind::kFloat &&
      std::ranges::all_of(taps, IsShort)) {
    resize.kind = Resize::Kind::kFixedPoint;
  }
  if (!input.is_float() &&
      std::ranges::all_of(taps, [](const ResizeTap& tap) { return tap.fraction == 0; })) {
    resize.kind = Resize::Kind::kNearest;
  }
  const Emitter::Values values{.input = input,
                               .weights = out.NewConstant(std::as_bytes(std::span(taps))),
                               .output = out.Output()};
  if (resize.kind == Resize::Kind::kNearest) resize.channels *= SizeOf(input.type);
  if (resize.kind == Resize::Kind::kNearest || input.has_8_bits()) {
    return out.Emit(opcode, resize, values);
  }
  return out.Emit(
      opcode,
      WideResize{input.number_type(), resize.batch, resize.input_rows, resize.input_columns,
                 resize.output_rows, resize.output_columns, resize.channels},
      values);
}

Status EmitRealResize(Emitter& out, Opcode opcode, Resize resize, ResizeOptions alignment) {
  const std::vector<ResizeTap> taps = TapsOf(resize, alignment);
  const RealResize operation{resize.batch,
                             resize.input_rows,
                             resize.input_columns,
                             resize.output_rows,
                             resize.output_columns,
                             resize.channels,
                             RealCodingOf(out.Input(0)),
                             RealEncodingOf(out.Output())};
  return out.Emit(opcode, operation,
                  {.input = out.Input(0),
                   .weights = out.NewConstant(std::as_bytes(std::span(taps))),
                   .output = out.Output()});
}

Result<Plan> PlanResize(const Operator& op, Opcode opcode, Resize::Kind kind,
                        decltype(&EmitResize) emit = EmitResize) {
  const Form input = TRY(op.MovedInput());
  TRY(RequireRank(input, 4));
  const Dims size = TRY(op.Integers(1));
  if (size.size() != 2) return Unfit("its size is not a height and a width");
  if (std::max(size[0], size[1]) > kMaxTabulatedSide) {
    return Unfit("it resizes to more than {} rows or columns", kMaxTabulatedSide);
  }
  if (input.shape[1] == 0 || input.shape[2] == 0) return Unfit("it resizes an empty picture");
  const auto alignment = op.options<ResizeOptions>();
  const Resize resize{.kind = kind,
                      .batch = Narrow(input.shape[0]),
                      .input_rows = Narrow(input.shape[1]),
                      .input_columns = Narrow(input.shape[2]),
                      .output_rows = Narrow(size[0]),
                      .output_columns = Narrow(size[1]),
                      .channels = Narrow(input.shape[3]),
                      .is_signed = input.coding().is_signed};
  return Plan{{{input.shape[0], size[0], size[1], input.shape[3]}},
              [=](Emitter& out) { return emit(out, opcode, resize, alignment); }};
}

Result<Plan> PlanNearest(const Operator& op) {
  return PlanResize(op, Opcode::kResizeNearest, Resize::Kind::kNearest);
}

Result<Plan> PlanBilinear(const Operator& op) {
  using enum ElementType;
  const Form input = TRY(op.Input(0));
  // Fractions in 1024ths would be many steps of int16 off. Those of uint8 are floats already.
  if (op.is_real() && input.is_quantized()) {
    const Form output = TRY(op.OutputLike(input));
    if (input.type != kUint8 || !input.CodedLike(output)) {
      return PlanResize(op, Opcode::kResizeBilinear, Resize::Kind::kFloat, EmitRealResize);
    }
  }
  const bool fixed_point = input.type == kInt8 || input.type == kInt16;
  if (!fixed_point && input.type != kUint8 && !input.is_float()) return LacksType(input);
  return PlanResize(op, Opcode::kResizeBilinear,
                    fixed_point ? Resize::Kind::kFixedPoint : Resize::Kind::kFloat);
}

}  // namespace

Definitions ResizeDefinitions() {
  using enum OperatorKind;
  static constexpr std::array kDefinitions{
      Definition{kResizeBilinear, "RESIZE_BILINEAR", PlanBilinear, 2, Holds<ResizeOptions>},
      Definition{kResizeNearest, "RESIZE_NEAREST_NEIGHBOR", PlanNearest, 2, Holds<ResizeOptions>},
  };
  return kDefinitions;
}

}  // namespace trinity::model
