// Operations on one element, or one pair of elements, at a time.
#if defined(TRINITY_ELEMENTWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_ELEMENTWISE_INL_H
#undef TRINITY_ELEMENTWISE_INL_H
#else
#define TRINITY_ELEMENTWISE_INL_H
#endif

#include "emul/sim/vector/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// Threads divide an output at whole cache lines.
constexpr size_t kGrain = 64;

// An input that starts again after its period, read in stretches that do not cross that point.
class Repeating {
 public:
  // A short period is written out many times, so that the stretches are long.
  Repeating(const uint8_t* data, size_t period, size_t position, size_t count)
      : data_(data), period_(period) {
    if (period <= sizeof spare_ / 2 && period < count) {
      const size_t whole_vectors = period * kVectorBytes;
      const size_t unit = whole_vectors <= sizeof spare_ ? whole_vectors : period;
      period_ = std::min(sizeof spare_ / unit * unit, RoundUp(count, period));
      CopyBytes(spare_, data, period);
      for (size_t done = period; done < period_; done *= 2) {
        CopyBytes(spare_ + done, spare_, std::min(done, period_ - done));
      }
      data_ = spare_;
    }
    position_ = position % period_;
  }

  size_t stretch() const { return period_ - position_; }

  const uint8_t* Take(size_t count) {
    return data_ + std::exchange(position_, count == stretch() ? 0 : position_ + count);
  }

 private:
  const uint8_t* data_;
  size_t period_;
  size_t position_;
  uint8_t spare_[2048];
};

// combine(first, second) takes pointers to kLanes bytes of each input.
template <class Op, class Combine>
void RunPairs(const Op& op, const Operands& at, ThreadPool& pool, uint64_t cycles,
              const Combine& combine) {
  pool.RunRanges(op.count, kGrain, cycles, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const Encoder encode(op.output);
    const Combine own = combine;  // which no store can change, so it stays in registers
    Repeating first(at.input, op.first.period, begin, end - begin);
    Repeating second(at.second_input, op.second.period, begin, end - begin);
    while (begin < end) {
      const size_t count = std::min({end - begin, first.stretch(), second.stretch()});
      const uint8_t* a = first.Take(count);
      const uint8_t* b = second.Take(count);
      Reader<> a_reader(a + count);
      Reader<> b_reader(b + count);
      uint8_t* output = at.output + begin;
      for (size_t i = 0; i < count; i += kVectorBytes) {
        const uint8_t* x = a_reader.At(a + i);
        const uint8_t* y = b_reader.At(b + i);
        StoreUpTo(count - i, encode([&](size_t k) { return own(x + k, y + k); }), output + i);
      }
      begin += count;
    }
  });
}

inline void Run(const model::WeightedSum& op, const Operands& at, ThreadPool& pool) {
  // The zero points move into the bias.
  const auto zero_rank = [](model::Coding coding) { return coding.zero_point - coding.lowest(); };
  model::WeightedSum unshifted = op;
  unshifted.shift = 0;
  const I32 bias =
      hn::Set(kI32, unshifted.Combine(-zero_rank(op.first.coding), -zero_rank(op.second.coding)));
  const Decoder first(op.first.coding);
  const Decoder second(op.second.coding);
  const I32 first_weight = hn::Set(kI32, op.first.weight);
  const I32 second_weight = hn::Set(kI32, op.second.weight);
  const auto shift = static_cast<int>(op.shift);
  RunPairs(op, at, pool, op.count / 2, [=](const uint8_t* a, const uint8_t* b) {
    const I32 sum =
        hn::Add(hn::Mul(first.Rank(a), first_weight), hn::Mul(second.Rank(b), second_weight));
    return hn::ShiftRightSame(hn::Add(sum, bias), shift);
  });
}

inline void Run(const model::Binary& op, const Operands& at, ThreadPool& pool) {
  using enum model::Binary::Kind;
  const Decoder first(op.first.coding);
  const Decoder second(op.second.coding);
  const Rescaler rescale_first(op.first.scale);
  const Rescaler rescale_second(op.second.scale);
  const Rescaler rescale(op.scale);
  const model::Binary::Kind kind = op.kind;
  const auto headroom = static_cast<int>(op.headroom);
  if (kind == kMaximum || kind == kMinimum) {
    return RunPairs(op, at, pool, op.count / 2, [=](const uint8_t* a, const uint8_t* b) {
      return kind == kMaximum ? hn::Max(first(a), second(b)) : hn::Min(first(a), second(b));
    });
  }
  if (kind == kMultiply || kind == kPrelu) {
    return RunPairs(op, at, pool, op.count, [=](const uint8_t* a, const uint8_t* b) {
      const I32 x = first(a);
      const I32 product = rescale(hn::Mul(x, second(b)));
      return kind == kMultiply ? product : hn::IfNegativeThenElse(x, product, rescale_first(x));
    });
  }
  RunPairs(op, at, pool, uint64_t{op.count} * 2, [=](const uint8_t* a, const uint8_t* b) {
    const I32 x = rescale_first(hn::ShiftLeftSame(first(a), headroom));
    const I32 y = rescale_second(hn::ShiftLeftSame(second(b), headroom));
    const I32 sum = kind == kAdd ? hn::Add(x, y) : hn::Sub(x, y);
    return rescale(kind == kSquaredDifference ? hn::Mul(sum, sum) : sum);
  });
}

// map(pointer) turns kVectorBytes elements of kElementBytes each into as many bytes.
template <size_t kElementBytes, class Map>
void RunMap(size_t count, const Operands& at, ThreadPool& pool, const Map& map) {
  pool.RunRanges(count, kGrain, count / 2, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const Map own = map;
    const Operands operands = at;
    Reader<kVectorBytes * kElementBytes> reader(operands.input + end * kElementBytes);
    for (size_t i = begin; i < end; i += kVectorBytes) {
      StoreUpTo(end - i, own(reader.At(operands.input + i * kElementBytes)), operands.output + i);
    }
  });
}

inline void Run(const model::Lookup& op, const Operands& at, ThreadPool& pool) {
  const ByteTable table(at.weights);
  RunMap<1>(op.count, at, pool,
            [&](const uint8_t* source) { return table(hn::LoadU(kU8, source)); });
}

inline void Run(const model::Quantize& op, const Operands& at, ThreadPool& pool) {
  const Encoder encode(op.output);
  const F32 scale = hn::Set(kF32, op.scale);
  RunMap<sizeof(float)>(op.count, at, pool, [=](const uint8_t* source) {
    return encode([&](size_t k) {
      const F32 steps =
          hn::Div(hn::BitCast(kF32, hn::LoadU(kU8, source + k * sizeof(float))), scale);
      const F32 lowest = hn::Set(kF32, -256);
      const F32 limited =
          hn::IfThenElse(hn::Ge(steps, lowest), hn::Min(steps, hn::Set(kF32, 256)), lowest);
      // A full half would carry the number just below a half up to one.
      const F32 nearly_half = hn::CopySignToAbs(hn::Set(kF32, 0x1.fffffep-2F), limited);
      return hn::ConvertTo(kI32, hn::Add(limited, nearly_half));
    });
  });
}

inline void Run(const model::Dequantize& op, const Operands& at, ThreadPool& pool) {
  pool.RunRanges(op.count, kGrain, op.count / 4, [&](size_t begin, size_t end, Scratch&) {
    const Decoder decode(op.input);
    const F32 scale = hn::Set(kF32, op.scale);
    const Operands operands = at;
    Reader<kLanes> reader(operands.input + end);
    for (size_t i = begin; i < end; i += kLanes) {
      const F32 values = hn::Mul(hn::ConvertTo(kF32, decode(reader.At(operands.input + i))), scale);
      StoreUpTo((end - i) * sizeof(float), hn::BitCast(kU8, values),
                operands.output + i * sizeof(float));
    }
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
