// Pools and reductions. Mostly they combine many pixels, one vector of channels at a time.
#if defined(TRINITY_REDUCTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_REDUCTION_INL_H
#undef TRINITY_REDUCTION_INL_H
#else
#define TRINITY_REDUCTION_INL_H
#endif

#include "emul/sim/parts.h"
#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// A rectangle of pixels.
struct Window {
  const uint8_t* start;
  size_t rows;
  size_t row_bytes;
  size_t columns;
  size_t pixel_bytes;

  template <class Visit>
  HWY_INLINE void ForEach(Reader<>& reader, const Visit& visit) const {
    for (size_t y = 0; y < rows; ++y) {
      for (size_t x = 0; x < columns; ++x) {
        visit(reader.At(start + y * row_bytes + x * pixel_bytes));
      }
    }
  }
};

// The greatest of the bytes with `flip` applied, still flipped.
HWY_INLINE U8 GreatestOf(const Window& window, Reader<>& reader, U8 flip) {
  U8 greatest = hn::Zero(kU8);
  window.ForEach(reader, [&](const uint8_t* pixel) {
    greatest = hn::Max(greatest, hn::Xor(hn::LoadU(kU8, pixel), flip));
  });
  return greatest;
}

// Encodes finish(the sum of the decoded bytes).
template <class Finish>
HWY_INLINE U8 SumOf(const Window& window, Reader<>& reader, model::Coding coding,
                    const Encoder& encode, const Finish& finish) {
  const Decoder decode(coding);
  const auto taps = static_cast<int32_t>(window.rows * window.columns);
  const I32 start =
      hn::Set(kI32, model::WrappingMultiply(taps, coding.lowest() - coding.zero_point));
  I32 sums[4] = {start, start, start, start};
  window.ForEach(reader, [&](const uint8_t* pixel) {
    Unrolled<4>([&](size_t i) { sums[i] = hn::Add(sums[i], decode.Rank(pixel + i * kLanes)); });
  });
  return encode(finish(sums[0]), finish(sums[1]), finish(sums[2]), finish(sums[3]));
}

// Up to this many taps, a float32 quotient never rounds up to the next whole number.
constexpr size_t kMaxFloatTaps = 1 << 15;

HWY_INLINE U8 PoolWindow(const model::Pool& op, const Window& window, Reader<>& reader,
                         const Encoder& encode) {
  const model::Coding coding = op.output.coding;
  if (op.kind == model::Pool::Kind::kMaximum) {
    const U8 flip = hn::Set(kU8, FlipOf(coding));
    return hn::Xor(flip, hn::Clamp(GreatestOf(window, reader, flip),
                                   hn::Set(kU8, op.output.low - coding.lowest()),
                                   hn::Set(kU8, op.output.high - coding.lowest())));
  }
  const auto taps = static_cast<int32_t>(window.rows * window.columns);
  const I32 half = hn::Set(kI32, taps / 2);
  const F32 divisor = hn::Set(kF32, static_cast<float>(taps));
  return SumOf(window, reader, coding, encode, [&](I32 sum) {
    const I32 away = hn::Add(sum, hn::IfNegativeThenElse(sum, hn::Neg(half), half));
    return hn::ConvertTo(kI32, hn::Div(hn::ConvertTo(kF32, away), divisor));
  });
}

inline void Run(const model::Pool& op, const Operands& at, ThreadPool& pool) {
  const size_t taps = size_t{op.rows.taps} * op.columns.taps;
  if (op.kind == model::Pool::Kind::kAverage && taps > kMaxFloatTaps) return reference::Run(op, at);
  const size_t channels = op.channels;
  const size_t row_bytes = op.columns.input * channels;
  const size_t rows = size_t{op.batch} * op.rows.output;
  const uint64_t cycles =
      rows * op.columns.output * DivideRoundingUp(channels, kVectorBytes) * (taps + 8);
  pool.RunRanges(rows, 1, cycles, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const Encoder encode(op.output);
    Reader<> reader(at.input + size_t{op.batch} * op.rows.input * row_bytes);
    uint8_t* output = at.output + begin * op.columns.output * channels;
    // What spills over a pixel's end is overwritten by the next one.
    const uint8_t* output_end = at.output + end * op.columns.output * channels;
    for (size_t row = begin; row < end; ++row) {
      const Interval down = Covered(op.rows, row % op.rows.output);
      const uint8_t* top =
          at.input + (row / op.rows.output * op.rows.input + down.begin) * row_bytes;
      for (size_t x = 0; x < op.columns.output; ++x, output += channels) {
        const Interval across = Covered(op.columns, x);
        for (size_t c = 0; c < channels; c += kVectorBytes) {
          const Window window{top + across.begin * channels + c, down.size(), row_bytes,
                              across.size(), channels};
          StoreUpTo(output_end - output - c, PoolWindow(op, window, reader, encode), output + c);
        }
      }
    }
  });
}

// The bits to flip so that the extreme that `op` wants is the greatest.
inline uint8_t FlipFor(const model::Reduce& op) {
  using enum model::Reduce::Kind;
  return FlipOf(op.input) ^ (op.kind == kMinimum || op.kind == kArgMin ? 0xFF : 0);
}

inline void ReduceAcrossPixels(const model::Reduce& op, const Operands& at, ThreadPool& pool) {
  const size_t vectors = DivideRoundingUp(op.inner, kVectorBytes);
  const size_t tasks = op.outer * vectors;
  pool.RunRanges(
      tasks, 1, tasks * op.count * 3, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
        const Encoder encode(op.output);
        const Rescaler rescale(op.scale);
        const U8 flip = hn::Set(kU8, FlipFor(op));
        Reader<> reader(at.input + size_t{op.outer} * op.count * op.inner);
        for (size_t task = begin; task < end; ++task) {
          const size_t outer = task / vectors;
          const size_t c = task % vectors * kVectorBytes;
          const Window window{at.input + outer * op.count * op.inner + c, 1, 0, op.count, op.inner};
          const U8 bytes = op.kind == model::Reduce::Kind::kSum
                               ? SumOf(window, reader, op.input, encode, rescale)
                               : hn::Xor(GreatestOf(window, reader, flip), flip);
          StoreUpTo(op.inner - c, bytes, at.output + outer * op.inner + c);
        }
      });
}

// Finds the extreme of each row of up to 256 bytes. A key has the byte above its position counted
// backwards, so the greatest key is that of the first extreme.
inline void FindInShortRows(const model::Reduce& op, const Operands& at, ThreadPool& pool) {
  constexpr hn::ScalableTag<uint16_t> kKeys;
  constexpr size_t kKeyLanes = hn::MaxLanes(kKeys);
  const size_t count = op.count;
  const uint64_t cycles = op.outer * (count / 4 + 4);
  pool.RunRanges(op.outer, 64, cycles, [&, count](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const size_t last = (count - 1) / kKeyLanes * kKeyLanes;
    const auto in_row = hn::FirstN(kKeys, count - last);
    const auto first_tags = hn::Xor(hn::Iota(kKeys, 0), hn::Set(kKeys, FlipFor(op) << 8 | 0xFF));
    const Operands operands = at;
    const size_t output_bytes = op.output_bytes;
    Reader<kKeyLanes> reader(operands.input + op.outer * count);
    for (size_t row = begin; row < end; ++row) {
      const auto keys = [&](size_t i) {
        const auto bytes = hn::LoadU(kHalfU8, reader.At(operands.input + row * count + i));
        return hn::Xor(hn::ShiftLeft<8>(hn::PromoteTo(kKeys, bytes)),
                       hn::Xor(first_tags, hn::Set(kKeys, i)));
      };
      auto best = hn::IfThenElseZero(in_row, keys(last));
      for (size_t i = 0; i < last; i += kKeyLanes) best = hn::Max(best, keys(i));
      const uint64_t position = ~GreatestLane(best) & 0xFF;
      if (output_bytes == sizeof(uint64_t)) {
        std::memcpy(operands.output + row * sizeof(uint64_t), &position, sizeof(uint64_t));
      } else {
        std::memcpy(operands.output + row * sizeof(uint32_t), &position, sizeof(uint32_t));
      }
    }
  });
}

inline void Run(const model::Reduce& op, const Operands& at, ThreadPool& pool) {
  const bool finds_position = op.kind >= model::Reduce::Kind::kArgMax;
  if (!finds_position && op.inner > 1) return ReduceAcrossPixels(op, at, pool);
  if (finds_position && op.inner == 1 && op.count <= 256) return FindInShortRows(op, at, pool);
  RunInParts(op, &model::Reduce::outer, uint64_t{op.count} * op.inner * 2, at, pool);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
