// The steps that the vector kernels are made of.
#if defined(TRINITY_PRIMITIVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_PRIMITIVES_INL_H
#undef TRINITY_PRIMITIVES_INL_H
#else
#define TRINITY_PRIMITIVES_INL_H
#endif

#include "emul/sim/copy.h"
#include "emul/sim/kernels.h"
#include "emul/sim/reference/reference.h"
#include "emul/sim/thread_pool.h"
#include "emul/sim/vector/processor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

// Kernels treat all bytes as unsigned. Flipping these bits keeps the order of signed ones.
constexpr uint8_t FlipOf(model::Coding coding) { return coding.is_signed != 0 ? 0x80 : 0; }

// Coding::Decode, to 32 bits.
class Decoder {
 public:
  explicit Decoder(model::Coding coding)
      : flip_(hn::Set(kI32, FlipOf(coding))),
        zero_(hn::Set(kI32, coding.zero_point - coding.lowest())) {}

  // The byte's rank among all 256.
  HWY_INLINE I32 Rank(const uint8_t* bytes) const {
    return hn::Xor(hn::PromoteTo(kI32, hn::LoadU(kQuarterU8, bytes)), flip_);
  }
  HWY_INLINE I32 operator()(const uint8_t* bytes) const { return hn::Sub(Rank(bytes), zero_); }

 private:
  I32 flip_;
  I32 zero_;
};

// Encoding::Encode, of four vectors in a row.
class Encoder {
 public:
  explicit Encoder(const model::Encoding& output)
      : zero_(
            hn::Set(kI16, static_cast<int16_t>(output.coding.zero_point - output.coding.lowest()))),
        low_(hn::Set(kU8, output.low - output.coding.lowest())),
        high_(hn::Set(kU8, output.high - output.coding.lowest())),
        flip_(hn::Set(kU8, FlipOf(output.coding))) {}

  HWY_INLINE U8 operator()(I32 a, I32 b, I32 c, I32 d) const {
    const I16 first = hn::SaturatedAdd(hn::ReorderDemote2To(kI16, a, b), zero_);
    const I16 second = hn::SaturatedAdd(hn::ReorderDemote2To(kI16, c, d), zero_);
    return hn::Xor(hn::Min(hn::Max(DemoteInOrder(first, second), low_), high_), flip_);
  }

  // Of value(0), value(kLanes), and so on.
  template <class Value>
  HWY_INLINE U8 operator()(const Value& value) const {
    return (*this)(value(0), value(kLanes), value(2 * kLanes), value(3 * kLanes));
  }

 private:
  I16 zero_;
  U8 low_;
  U8 high_;
  U8 flip_;
};

// model::Rescale, with a scale for each lane.
class Rescaler {
 public:
  Rescaler(I32 multiplier, I32 shift)
      : multiplier_(multiplier),
        odd_multiplier_(OddLanes(multiplier)),
        left_(hn::Max(shift, hn::Zero(kI32))),
        right_(hn::Sub(left_, shift)),
        half_(hn::BitCast(kI32, hn::ShiftRight<1>(hn::BitCast(kU32, hn::Set(kI32, 1) << right_)))) {
  }
  explicit Rescaler(model::Scale scale)
      : Rescaler(hn::Set(kI32, scale.multiplier), hn::Set(kI32, scale.shift)) {}

  HWY_INLINE I32 operator()(I32 value) const {
    value = value << left_;
    const I64 nudge = hn::Set(kI64, 1 << 30);
    const auto even = hn::BitCast(kU64, hn::Add(hn::MulEven(value, multiplier_), nudge));
    const I64 odd = hn::Add(hn::MulEven(OddLanes(value), odd_multiplier_), nudge);
    const I32 high = hn::OddEven(hn::BitCast(kI32, hn::Add(odd, odd)),
                                 hn::BitCast(kI32, hn::ShiftRight<31>(even)));
    const I32 size = hn::BitCast(
        kI32, hn::BitCast(kU32, hn::Add(hn::Abs(high), half_)) >> hn::BitCast(kU32, right_));
    return WithSignOf(high, size);
  }

 private:
  I32 multiplier_;
  I32 odd_multiplier_;
  I32 left_;
  I32 right_;
  I32 half_;
};

// A quicker Rescaler for negative shifts, when a RELU follows. For results above zero, its one
// addition does both roundings; the others merely stay at or below zero.
class PositiveRescaler {
 public:
  PositiveRescaler(I32 multiplier, I32 shift)
      : multiplier_(multiplier),
        odd_multiplier_(OddLanes(multiplier)),
        right_(hn::Not(shift)),
        nudge_(Nudge(right_)),
        odd_nudge_(Nudge(OddLanes(right_))) {}

  HWY_INLINE I32 operator()(I32 value) const {
    const I64 even = hn::Add(hn::MulEven(value, multiplier_), nudge_);
    const I64 odd = hn::Add(hn::MulEven(OddLanes(value), odd_multiplier_), odd_nudge_);
    return UpperWords(even, odd) >> right_;
  }

 private:
  // 2^30 + 2^(31 + right), for the even lanes.
  static I64 Nudge(I32 right) {
    const I64 power = hn::MulEven(hn::Set(kI32, 1) << right, hn::Set(kI32, 1 << 30));
    return hn::Add(hn::Add(power, power), hn::Set(kI64, 1 << 30));
  }

  I32 multiplier_;
  I32 odd_multiplier_;
  I32 right_;  // what remains after the upper halves are taken
  I64 nudge_;
  I64 odd_nudge_;
};

// Lets a kernel read whole vectors up to the very end of an operand.
template <size_t kBytes = kVectorBytes>
class Reader {
 public:
  explicit Reader(const uint8_t* end) : end_(end) {}

  // kBytes from `start`. Those past the end are arbitrary. Valid until the next call.
  HWY_INLINE const uint8_t* At(const uint8_t* start) {
    const size_t left = end_ - start;
    if (HWY_LIKELY(left >= kBytes)) return start;
    CopyBytes(spare_, start, left);
    return spare_;
  }

 private:
  const uint8_t* end_;
  uint8_t spare_[kBytes] = {};
};

// Stores no more than `room` bytes.
HWY_INLINE void StoreUpTo(size_t room, U8 bytes, uint8_t* target) {
  if (HWY_LIKELY(room >= kVectorBytes)) return hn::StoreU(bytes, kU8, target);
  uint8_t spare[kVectorBytes];
  hn::StoreU(bytes, kU8, spare);
  CopyBytes(target, spare, room);
}

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
