// Bilinear resizing. An input row is spread to the output's width once, and then serves all the
// output rows that lie next to it.
#if defined(TRINITY_RESIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_RESIZE_INL_H
#undef TRINITY_RESIZE_INL_H
#else
#define TRINITY_RESIZE_INL_H
#endif

#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

class RowResizer {
 public:
  RowResizer(const model::Resize& op, const Operands& at, Scratch& scratch)
      : op_(op),
        at_(at),
        row_bytes_(size_t{op.output_columns} * op.channels),
        plane_(RoundUp(row_bytes_ + kLanes, kVectorBytes)) {
    const size_t planes = op.kind == model::Resize::Kind::kFloat ? 2 : 1;
    auto* numbers = scratch.Take<int32_t>((2 * planes + 1) * plane_);
    fractions_ = numbers;
    upper_.numbers = numbers + plane_;
    lower_.numbers = upper_.numbers + planes * plane_;
  }

  // `row` counts through the whole batch.
  HWY_FLATTEN void MakeRow(size_t row) {
    const auto tap =
        LoadAt<model::ResizeTap>(at_.weights, row % op_.output_rows).Within(op_.input_rows);
    const size_t top = row / op_.output_rows * op_.input_rows;
    if (upper_.source != top + tap.first && lower_.source == top + tap.first) {
      std::swap(upper_, lower_);
    }
    if (upper_.source != top + tap.first) Spread(top + tap.first, upper_);
    if (lower_.source != top + tap.second) Spread(top + tap.second, lower_);
    const int32_t* upper = upper_.numbers;
    const int32_t* lower = lower_.numbers;
    if (op_.kind == model::Resize::Kind::kFloat) {
      return StoreRow(row, [=, fractions = fractions_, plane = plane_](size_t i) {
        return MixFloats(upper + i, lower + i, plane, Floats(fractions + i), tap.fraction);
      });
    }
    const I32 fraction = hn::Set(kI32, tap.fraction_1024ths());
    StoreRow(row, [=](size_t i) {
      const I32 sum = Mix(hn::Load(kI32, upper + i), hn::Load(kI32, lower + i), fraction);
      return hn::ShiftRight<20>(
          hn::Add(hn::Add(sum, hn::Set(kI32, 1 << 19)), hn::ShiftRight<31>(sum)));
    });
  }

 private:
  // In fixed point, one plane of values already mixed along the row. In float32 the order of the
  // roundings matters, so there is a plane of left values and one of right values.
  struct SpreadRow {
    size_t source = SIZE_MAX;
    int32_t* numbers;
  };

  static I32 Mix(I32 a, I32 b, I32 fraction) {
    return hn::Add(hn::ShiftLeft<10>(a), hn::Mul(hn::Sub(b, a), fraction));
  }

  static F32 Floats(const int32_t* bits) { return hn::BitCast(kF32, hn::Load(kI32, bits)); }

  static I32 MixFloats(const int32_t* upper, const int32_t* lower, size_t plane, F32 right,
                       float down) {
    const F32 left = hn::Sub(hn::Set(kF32, 1), right);
    const F32 above = hn::Set(kF32, 1 - down);
    const F32 below = hn::Set(kF32, down);
    F32 sum = hn::Mul(hn::Mul(Floats(lower), below), left);
    sum = hn::MulAdd(hn::Mul(Floats(upper), above), left, sum);
    sum = hn::MulAdd(hn::Mul(Floats(upper + plane), above), right, sum);
    sum = hn::MulAdd(hn::Mul(Floats(lower + plane), below), right, sum);
    return hn::ConvertTo(kI32, hn::Add(sum, hn::Set(kF32, 0.5F)));
  }

  // What spills over a pixel's end is overwritten by the next one.
  void Spread(size_t source, SpreadRow& spread) {
    const model::Resize op = op_;
    const size_t channels = op.channels;
    const size_t input_row_bytes = op.input_columns * channels;
    const uint8_t* input = at_.input + source * input_row_bytes;
    const uint8_t* taps = at_.weights + op.output_rows * sizeof(model::ResizeTap);
    const Decoder decode({op.is_signed});
    Reader<kLanes> reader(input + input_row_bytes);
    const auto store_floats = [](F32 v, int32_t* to) {
      hn::StoreU(hn::BitCast(kI32, v), kI32, to);
    };
    spread.source = source;
    int32_t* numbers = spread.numbers;
    for (size_t x = 0; x < op.output_columns; ++x) {
      const auto tap = LoadAt<model::ResizeTap>(taps, x).Within(op.input_columns);
      const I32 fraction = hn::Set(kI32, tap.fraction_1024ths());
      for (size_t c = 0; c < channels; c += kLanes) {
        const I32 left = decode(reader.At(input + tap.first * channels + c));
        const I32 right = decode(reader.At(input + tap.second * channels + c));
        const size_t i = x * channels + c;
        if (op.kind == model::Resize::Kind::kFloat) {
          store_floats(hn::ConvertTo(kF32, left), numbers + i);
          store_floats(hn::ConvertTo(kF32, right), numbers + plane_ + i);
          store_floats(hn::Set(kF32, tap.fraction), fractions_ + i);
        } else {
          hn::StoreU(Mix(left, right, fraction), kI32, numbers + i);
        }
      }
    }
  }

  template <class Value>
  void StoreRow(size_t row, const Value& value) const {
    const model::Coding coding{op_.is_signed};
    const Encoder encode({coding, coding.lowest(), coding.highest()});
    const size_t count = row_bytes_;
    uint8_t* output = at_.output + row * count;
    for (size_t i = 0; i < count; i += kVectorBytes) {
      StoreUpTo(count - i, encode([&](size_t k) { return value(i + k); }), output + i);
    }
  }

  const model::Resize& op_;
  const Operands& at_;
  size_t row_bytes_;
  size_t plane_;
  int32_t* fractions_;  // of the columns, in float32
  SpreadRow upper_;
  SpreadRow lower_;
};

inline void Run(const model::Resize& op, const Operands& at, ThreadPool& pool) {
  constexpr size_t kMaxRowBytes = 1 << 20;  // bounds the scratch memory
  const size_t row_bytes = size_t{op.output_columns} * op.channels;
  if (op.kind == model::Resize::Kind::kNearest) return RunNearestResize(op, at, pool);
  const bool lacks_fusing = HWY_NATIVE_FMA == 0 && op.kind == model::Resize::Kind::kFloat;
  if (row_bytes > kMaxRowBytes || lacks_fusing) return reference::Run(op, at);
  const size_t rows = size_t{op.batch} * op.output_rows;
  pool.RunRanges(rows, 1, rows * row_bytes / 2, [&](size_t begin, size_t end, Scratch& scratch) {
    RowResizer resizer(op, at, scratch);
    for (size_t row = begin; row < end; ++row) resizer.MakeRow(row);
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
