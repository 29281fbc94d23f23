// Operations on one number, or one pair of numbers, of any width at a time.
#if defined(TRINITY_WIDE_ELEMENTWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_WIDE_ELEMENTWISE_INL_H
#undef TRINITY_WIDE_ELEMENTWISE_INL_H
#else
#define TRINITY_WIDE_ELEMENTWISE_INL_H
#endif

#include "emul/sim/spread_reader.h"
#include "emul/sim/vector/wide_primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

static_assert(kVectorBytes <= SpreadReader::kSlack);

struct SpreadInput {
  model::Spread elements;
  NumberType type;
};

// visit(first, second, position, room) takes pointers to kLanes numbers of each input, of which
// `room` or more count.
template <class Visit>
void ForEachPairOfVectors(size_t count, SpreadInput first, SpreadInput second, const Operands& at,
                          ThreadPool& pool, const Visit& visit) {
  constexpr size_t kBatch = SpreadReader::kMostElements;
  pool.RunRanges(count, kBatch, count, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const Visit own = visit;  // which no store can change, so it stays in registers
    const size_t first_width = WidthOf(first.type);
    const size_t second_width = WidthOf(second.type);
    SpreadReader first_reader(at.input, first.elements, first_width);
    SpreadReader second_reader(at.second_input, second.elements, second_width);
    for (; begin < end; begin += kBatch) {
      const Interval batch{begin, std::min(begin + kBatch, end)};
      const uint8_t* a = first_reader.Read(batch);
      const uint8_t* b = second_reader.Read(batch);
      for (size_t i = 0; i < batch.size(); i += kLanes) {
        own(a + i * first_width, b + i * second_width, batch.begin + i, batch.size() - i);
      }
    }
  });
}

// 1 or 0.
HWY_INLINE I32 CompareLanes(model::Pairing kind, I32 a, I32 b) {
  using enum model::Pairing;
  const bool negated = kind == kNotEqual || kind == kLessOrEqual || kind == kGreaterOrEqual;
  auto holds = hn::Eq(a, b);
  if (kind == kLess || kind == kGreaterOrEqual) holds = hn::Lt(a, b);
  if (kind == kGreater || kind == kLessOrEqual) holds = hn::Gt(a, b);
  return hn::IfThenElse(holds, hn::Set(kI32, negated ? 0 : 1), hn::Set(kI32, negated ? 1 : 0));
}

inline Status Run(const model::QuantizedBinary& op, const Operands& at, ThreadPool& pool) {
  using enum model::Pairing;
  const model::Pairing kind = op.kind;
  if (kind == kDivide || kind == kUncheckedDivide) return reference::Run(op, at);
  const auto combine = [=, rescale_first = Rescaler(op.first.scale),
                        rescale_second = Rescaler(op.second.scale), rescale = Rescaler(op.scale),
                        headroom = static_cast<int>(op.headroom)](I32 a, I32 b) TRINITY_INLINE {
    if (kind == kMultiply) return rescale(hn::Mul(a, b));
    if (kind == kPrelu) return hn::IfNegativeThenElse(a, rescale(hn::Mul(a, b)), rescale_first(a));
    a = rescale_first(hn::ShiftLeftSame(a, headroom));
    b = rescale_second(hn::ShiftLeftSame(b, headroom));
    if (IsComparison(kind)) return CompareLanes(kind, a, b);
    const I32 sum = kind == kAdd ? hn::Add(a, b) : hn::Sub(a, b);
    return rescale(kind == kSquaredDifference ? hn::Mul(sum, sum) : sum);
  };
  const WideDecoder first(op.first.coding);
  const WideDecoder second(op.second.coding);
  const WideEncoder encode(op.output);
  ForEachPairOfVectors(
      op.count, {op.first.elements, op.first.coding.type},
      {op.second.elements, op.second.coding.type}, at, pool,
      [=, output = at.output](const uint8_t* a, const uint8_t* b, size_t position, size_t room) {
        encode.Store(combine(first(a), second(b)), room, output + position * encode.width());
      });
  return {};
}

constexpr bool HasFloatLanes(model::Pairing kind) {
  return kind >= model::Pairing::kAdd && kind <= model::Pairing::kMinimum;
}

// For the kinds that HasFloatLanes.
HWY_INLINE F32 CombineFloatLanes(model::Pairing kind, F32 a, F32 b) {
  using enum model::Pairing;
  if (kind == kAdd) return hn::Add(a, b);
  if (kind == kMultiply) return hn::Mul(a, b);
  if (kind == kDivide) return hn::Div(a, b);
  if (kind == kMaximum) return hn::IfThenElse(hn::Gt(a, b), a, b);
  if (kind == kMinimum) return hn::IfThenElse(hn::Lt(a, b), a, b);
  if (kind == kPrelu) return hn::IfThenElse(hn::Ge(a, hn::Zero(kF32)), a, hn::Mul(a, b));
  const F32 difference = hn::Sub(a, b);
  return kind == kSubtract ? difference : hn::Mul(difference, difference);
}

HWY_INLINE F32 LoadFloats(const uint8_t* stored) {
  return hn::BitCast(kF32, hn::LoadU(kU8, stored));
}

inline void RunFloatArithmetic(const model::PlainBinary& op, const Operands& at, ThreadPool& pool) {
  const model::Pairing kind = op.kind;
  const F32 low = hn::Set(kF32, op.low);
  const F32 high = hn::Set(kF32, op.high);
  const F32 nan = hn::Set(kF32, std::numeric_limits<float>::quiet_NaN());
  ForEachPairOfVectors(
      op.count, {op.first, op.type}, {op.second, op.type}, at, pool,
      [=, output = at.output](const uint8_t* a, const uint8_t* b, size_t position, size_t room) {
        F32 x = CombineFloatLanes(kind, LoadFloats(a), LoadFloats(b));
        x = hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
        StoreUpTo(room * sizeof(float), hn::BitCast(kU8, hn::IfThenElse(hn::Eq(x, x), x, nan)),
                  output + position * sizeof(float));
      });
}

// These kinds never leave the range of their inputs.
inline void RunIntegerChoice(const model::PlainBinary& op, const Operands& at, ThreadPool& pool) {
  using enum model::Pairing;
  const auto combine = [kind = op.kind](I32 a, I32 b) TRINITY_INLINE {
    if (kind == kExclusiveOr) return hn::Xor(a, b);
    if (kind == kMaximum) return hn::Max(a, b);
    return kind == kMinimum ? hn::Min(a, b) : CompareLanes(kind, a, b);
  };
  const WideDecoder decode({op.type});
  const WideEncoder encode(model::WideEncoding{{op.output_type()}});
  ForEachPairOfVectors(
      op.count, {op.first, op.type}, {op.second, op.type}, at, pool,
      [=, output = at.output](const uint8_t* a, const uint8_t* b, size_t position, size_t room) {
        encode.Store(combine(decode(a), decode(b)), room, output + position * encode.width());
      });
}

inline Status Run(const model::PlainBinary& op, const Operands& at, ThreadPool& pool) {
  using enum model::Pairing;
  const bool unlimited = op.low <= -0x1p31F && op.high >= 0x1p31F;
  const bool chooses = IsComparison(op.kind) || op.kind == kMaximum || op.kind == kMinimum ||
                       op.kind == kExclusiveOr;
  if (op.type == NumberType::kFloat32 && HasFloatLanes(op.kind)) {
    RunFloatArithmetic(op, at, pool);
  } else if (op.type <= NumberType::kInt32 && chooses && unlimited) {
    RunIntegerChoice(op, at, pool);
  } else {
    return reference::Run(op, at);
  }
  return {};
}

inline void Run(const model::Requantize& op, const Operands& at, ThreadPool& pool) {
  pool.RunRanges(op.count, 64, op.count, [&](size_t begin, size_t end, Scratch&) HWY_FLATTEN {
    const WideDecoder decode(op.input);
    const WideEncoder encode(op.output);
    const Rescaler rescale(op.scale);
    const Rescaler rescale_negative(op.negative_scale);
    const bool mirror = op.mirror != 0;
    const size_t width = WidthOf(op.input.type);
    const Operands operands = at;
    Reader<> reader(operands.input + end * width);
    for (size_t i = begin; i < end; i += kLanes) {
      const I32 x = decode(reader.At(operands.input + i * width));
      encode.Store(hn::IfNegativeThenElse(x, rescale_negative(mirror ? hn::Neg(x) : x), rescale(x)),
                   end - i, operands.output + i * encode.width());
    }
  });
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
