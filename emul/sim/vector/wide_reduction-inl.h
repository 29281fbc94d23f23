// Pools and sums of 16 bits, and whatever works along the rows of a tensor.
#if defined(TRINITY_WIDE_REDUCTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WIDE_REDUCTION_INL_H
#undef TRINITY_WIDE_REDUCTION_INL_H
#else
#define TRINITY_WIDE_REDUCTION_INL_H
#endif

#include "emul/sim/parts.h"
#include "emul/sim/reference/numbers.h"
#include "emul/sim/reference/softmax.h"
#include "emul/sim/vector/wide_primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// So many quantized numbers add up within 32 bits.
constexpr size_t kMostSummands = 1 << 15;

HWY_INLINE I32 PoolShorts(const model::WidePool& op, const uint8_t* picture, Interval rows,
                          Interval columns, Reader<>& reader) {
  const WideDecoder decode({NumberType::kInt16});
  I32 sum = hn::Zero(kI32);
  I32 maximum = hn::Set(kI32, INT16_MIN);
  for (size_t y = rows.begin; y < rows.end; ++y) {
    for (size_t x = columns.begin; x < columns.end; ++x) {
      const size_t place = (y * op.columns.input + x) * op.channels;
      const I32 numbers = decode(reader.At(picture + place * sizeof(int16_t)));
      sum = hn::Add(sum, numbers);
      maximum = hn::Max(maximum, numbers);
    }
  }
  if (op.kind == model::Pool::Kind::kMaximum) return maximum;
  const auto taps = static_cast<int32_t>(rows.size() * columns.size());
  int32_t lanes[kLanes];
  hn::StoreU(sum, kI32, lanes);
  for (int32_t& lane : lanes) lane = (lane < 0 ? lane - taps / 2 : lane + taps / 2) / taps;
  return hn::LoadU(kI32, lanes);
}

inline void Run(const model::WidePool& op, const Operands& at, ThreadPool& pool) {
  const size_t taps = size_t{op.rows.taps} * op.columns.taps;
  if (taps > kMostSummands) return reference::Run(op, at);
  const size_t rows = size_t{op.batch} * op.rows.output;
  const size_t pixel_bytes = op.channels * sizeof(int16_t);
  const size_t picture_bytes = pixel_bytes * op.rows.input * op.columns.input;
  const uint64_t cycles = rows * op.columns.output * op.channels * (taps + 16) / kLanes;
  pool.RunRanges(rows, 1, cycles, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const WideEncoder encode(op.output);
    Reader<> reader(at.input + op.batch * picture_bytes);
    uint8_t* output = at.output + begin * op.columns.output * pixel_bytes;
    for (size_t row = begin; row < end; ++row) {
      const Interval down = Covered(op.rows, row % op.rows.output);
      const uint8_t* picture = at.input + row / op.rows.output * picture_bytes;
      for (size_t x = 0; x < op.columns.output; ++x, output += pixel_bytes) {
        const Interval across = Covered(op.columns, x);
        for (size_t c = 0; c < op.channels; c += kLanes) {
          encode.Store(PoolShorts(op, picture + c * sizeof(int16_t), down, across, reader),
                       op.channels - c, output + c * sizeof(int16_t));
        }
      }
    }
  });
}

// Leaves in `sums` those of up to kLanes lines, from element `first` on, and returns their number.
HWY_INLINE size_t SumLines(const model::WideReduce& op, const uint8_t* input, size_t first,
                           Reader<>& reader, int32_t (&sums)[kLanes]) {
  const WideDecoder decode(op.input);
  const size_t width = WidthOf(op.input.type);
  const uint8_t* start =
      input + (first / op.inner * op.count * op.inner + first % op.inner) * width;
  I32 sum = hn::Zero(kI32);
  if (op.inner > 1) {
    for (size_t i = 0; i < op.count; ++i) {
      sum = hn::Add(sum, decode(reader.At(start + i * op.inner * width)));
    }
    hn::StoreU(sum, kI32, sums);
    return std::min(op.inner - first % op.inner, kLanes);
  }
  size_t i = 0;
  for (; i + kLanes < op.count; i += kLanes) sum = hn::Add(sum, decode(start + i * width));
  const I32 last = decode(reader.At(start + i * width));
  sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(kI32, op.count - i), last));
  sums[0] = hn::GetLane(hn::SumOfLanes(kI32, sum));
  return 1;
}

inline void Run(const model::WideReduce& op, const Operands& at, ThreadPool& pool) {
  const uint64_t elements = uint64_t{op.count} * op.inner;
  if (op.kind != model::WideReduce::Kind::kScaledSum || op.count > kMostSummands) {
    return RunInParts(op, &model::WideReduce::outer, elements * 4, at, pool);
  }
  pool.RunRanges(op.outer, 1, op.outer * (elements / 4 + 20),
                 [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
                   Reader<> reader(at.input + end * elements * WidthOf(op.input.type));
                   int32_t sums[kLanes];
                   for (size_t place = begin * op.inner; place < end * op.inner;) {
                     for (const int32_t sum :
                          std::span(sums).first(SumLines(op, at.input, place, reader, sums))) {
                       StoreEncoded(op.output, at.output, place++,
                                    RescaleSum(sum, op.scale, op.accumulator));
                     }
                   }
                 });
}

// The same sum of bytes along rows.
inline model::WideReduce Widened(const model::Reduce& op) {
  const auto widened = [](model::Coding coding) {
    const NumberType type = coding.is_signed != 0 ? NumberType::kInt8 : NumberType::kUint8;
    return model::WideCoding{type, coding.zero_point};
  };
  return {.kind = model::WideReduce::Kind::kScaledSum,
          .outer = op.outer,
          .count = op.count,
          .input = widened(op.input),
          .scale = op.scale,
          .output = {widened(op.output.coding), op.output.low, op.output.high}};
}

// `spare` has room for the row's exponentials, and for a vector of bytes' worth more.
HWY_INLINE void SoftmaxOfRow(const model::Softmax& op, const Exponentials& exponentials,
                             const uint8_t* input, Reader<>& reader, int32_t* spare,
                             uint8_t* output) {
  const size_t depth = op.depth;
  const model::Coding coding{op.input_is_signed};
  const Decoder decode(coding);
  I32 highest = hn::Zero(kI32);
  for (size_t i = 0; i < depth; i += kLanes) {
    const I32 ranks = decode.Rank(reader.At(input + i));
    highest = hn::Max(highest, hn::IfThenElseZero(hn::FirstN(kI32, depth - i), ranks));
  }
  const int32_t maximum = hn::GetLane(hn::MaxOfLanes(kI32, highest)) + coding.lowest();
  for (size_t i = 0; i < depth; ++i) {
    spare[i] = exponentials[static_cast<uint8_t>(maximum - input[i])];
  }
  hn::StoreU(hn::Zero(kI32), kI32, spare + depth);

  auto sum = hn::Zero(kU32);
  for (size_t i = 0; i < depth; i += kLanes) {
    const auto values = hn::BitCast(kU32, hn::Load(kI32, spare + i));
    sum = hn::Add(sum, hn::ShiftRight<12>(hn::Add(values, hn::Set(kU32, 1 << 11))));
  }
  const Shares shares(hn::GetLane(hn::SumOfLanes(kU32, sum)), 8);
  // A longer shift leaves nothing.
  const model::Scale scale = shares.shift <= 31
                                 ? model::Scale{shares.reciprocal.fraction, -shares.shift}
                                 : model::Scale{0, -1};
  const PositiveRescaler rescale(hn::Set(kI32, scale.multiplier), hn::Set(kI32, scale.shift));
  const model::Coding bytes{op.output_is_signed};
  const Encoder encode({{bytes.is_signed, bytes.lowest()}, bytes.lowest(), bytes.highest()});
  for (size_t i = 0; i < depth; i += kVectorBytes) {
    StoreUpTo(depth - i, encode([&](size_t k) { return rescale(hn::Load(kI32, spare + i + k)); }),
              output + i);
  }
}

// A detector has a row of two for each of its many boxes. Their results depend on the difference
// alone, so the reference is asked once for each difference that occurs.
inline void SoftmaxOfPairs(const model::Softmax& op, const Operands& at) {
  using Pair = std::array<uint8_t, 2>;
  const model::Coding coding{op.input_is_signed};
  model::Softmax one = op;
  one.rows = 1;
  std::array<std::optional<Pair>, 2 * 255 + 1> known;
  for (size_t row = 0; row < op.rows; ++row) {
    const auto pair = LoadAt<Pair>(at.input, row);
    std::optional<Pair>& result = known[coding.Raw(pair[0]) - coding.Raw(pair[1]) + 255];
    if (!result) reference::Run(one, {pair.data(), nullptr, at.weights, result.emplace().data()});
    StoreAt(at.output, row, *result);
  }
}

inline void Run(const model::Softmax& op, const Operands& at, ThreadPool& pool) {
  if (op.depth == 2) return SoftmaxOfPairs(op, at);
  // A short row is mostly its division, and the sum of a very long one overflows the lanes.
  const size_t depth = op.depth;
  if (depth < kLanes || depth > 4096) {
    return RunInParts(op, &model::Softmax::rows, 8 * depth + 50, at, pool);
  }
  auto exponentials = LoadAt<Exponentials>(at.weights, 0);
  for (int32_t& exponential : exponentials) exponential &= INT32_MAX;
  pool.RunRanges(op.rows, 1, op.rows * (2 * depth + 100),
                 [&](size_t begin, size_t end, Scratch& scratch) HWY_FLATTEN {
                   auto* spare = scratch.Take<int32_t>(depth + kVectorBytes);
                   Reader<> reader(at.input + end * depth);
                   for (size_t first = begin * depth; first < end * depth; first += depth) {
                     SoftmaxOfRow(op, exponentials, at.input + first, reader, spare,
                                  at.output + first);
                   }
                 });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
