// The steps that the vector kernels are made of, and all that is particular to a processor. Like
// the other -inl.h files, this is compiled once for each instruction set.
#if defined(TRINITY_PRIMITIVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_PRIMITIVES_INL_H
#undef TRINITY_PRIMITIVES_INL_H
#else
#define TRINITY_PRIMITIVES_INL_H
#endif

#include <hwy/highway.h>

#include "emul/sim/copy.h"
#include "emul/sim/kernels.h"
#include "emul/sim/reference/reference.h"
#include "emul/sim/thread_pool.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint8_t> kU8;
constexpr hn::ScalableTag<int16_t> kI16;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<uint32_t> kU32;
constexpr hn::ScalableTag<int64_t> kI64;
constexpr hn::ScalableTag<uint64_t> kU64;
constexpr hn::ScalableTag<float> kF32;
using U8 = hn::Vec<decltype(kU8)>;
using I16 = hn::Vec<decltype(kI16)>;
using I32 = hn::Vec<decltype(kI32)>;
using I64 = hn::Vec<decltype(kI64)>;
using F32 = hn::Vec<decltype(kF32)>;

constexpr size_t kLanes = hn::MaxLanes(kI32);
constexpr size_t kVectorBytes = 4 * kLanes;
// The bytes that widen to a vector of 16 and of 32 bits.
constexpr hn::Rebind<uint8_t, decltype(kI16)> kHalfU8;
constexpr hn::Rebind<uint8_t, decltype(kI32)> kQuarterU8;

// The first runs what has no kernel in kernels.cc, and the second what has none in wide_kernels.cc.
Status RunWideOperation(const model::Operation& operation, const Operands& at, ThreadPool& pool);
Status RunRealOperation(const model::Operation& operation, const Operands& at, ThreadPool& pool);

// Kernels treat all bytes as unsigned. Flipping these bits keeps the order of signed ones.
constexpr uint8_t FlipOf(model::Coding coding) { return coding.is_signed != 0 ? 0x80 : 0; }

// HWY_INLINE for a lambda.
#define TRINITY_INLINE __attribute__((always_inline))

// Calls visit(0) to visit(kCount - 1) with constants, so that arrays of vectors stay in registers.
template <size_t kCount, size_t kIndex = 0, class Visit>
HWY_INLINE void Unrolled(const Visit& visit) {
  if constexpr (kIndex < kCount) {
    visit(std::integral_constant<size_t, kIndex>{});
    Unrolled<kCount, kIndex + 1>(visit);
  }
}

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

// Coding::Decode, to 16 bits.
class ShortDecoder {
 public:
  explicit ShortDecoder(model::Coding coding)
      : flip_(hn::Set(kI16, FlipOf(coding))),
        zero_(hn::Set(kI16, static_cast<int16_t>(coding.zero_point - coding.lowest()))) {}

  // For ForInterleaving of int8, with a zero point for each lane.
  static ShortDecoder WithZeroPoints(const uint8_t* zero_points) {
    ShortDecoder decode({1, INT8_MIN});
    decode.zero_ = decode.ForInterleaving(zero_points);
    return decode;
  }

  HWY_INLINE I16 operator()(const uint8_t* bytes) const {
    return Finish(hn::PromoteTo(kI16, hn::LoadU(kHalfU8, bytes)));
  }

  // The same numbers, in an order from which InterleaveLower makes the first half and
  // InterleaveUpper the second. Those work within 128 bits.
  HWY_INLINE I16 ForInterleaving(const uint8_t* bytes) const {
#if HWY_TARGET == HWY_AVX2
    const hn::Vec256<uint8_t> order{_mm256_setr_epi8(              //
        0, -1, 1, -1, 2, -1, 3, -1, 8, -1, 9, -1, 10, -1, 11, -1,  //
        4, -1, 5, -1, 6, -1, 7, -1, 12, -1, 13, -1, 14, -1, 15, -1)};
    const U8 twice{_mm256_broadcastsi128_si256(hn::LoadU(kHalfU8, bytes).raw)};
    return Finish(hn::BitCast(kI16, hn::TableLookupBytesOr0(twice, order)));
#else
    return (*this)(bytes);
#endif
  }

 private:
  HWY_INLINE I16 Finish(I16 bytes) const { return hn::Sub(hn::Xor(bytes, flip_), zero_); }

  I16 flip_;
  I16 zero_;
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
#if HWY_TARGET == HWY_AVX2
    const U8 ranks{_mm256_permutevar8x32_epi32(_mm256_packus_epi16(first.raw, second.raw),
                                               _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
    const U8 ranks = hn::Combine(kU8, hn::DemoteTo(kHalfU8, second), hn::DemoteTo(kHalfU8, first));
#endif
    return hn::Xor(hn::Min(hn::Max(ranks, low_), high_), flip_);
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

// sum + a[2i] * b[2i] + a[2i + 1] * b[2i + 1] in lane i.
HWY_INLINE I32 AddPairProducts(I32 sum, I16 a, I16 b) {
  const I32 zero = hn::Zero(kI32);
  I32 other = zero;
  const I32 products = hn::ReorderWidenMulAccumulate(kI32, a, b, zero, other);
#if HWY_TARGET == HWY_AVX2
  // Left to itself, GCC 12 copies every sum in every step of a loop.
  asm("vpaddd %1, %0, %0" : "+x"(sum.raw) : "x"(products.raw));
  return sum;
#else
  return hn::Add(sum, hn::RearrangeToOddPlusEven(products, other));
#endif
}

HWY_INLINE I32 OddLanes(I32 v) {
  return hn::BitCast(kI32, hn::ShiftRight<32>(hn::BitCast(kU64, v)));
}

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
#if HWY_TARGET == HWY_AVX2
    return I32{_mm256_sign_epi32(size.raw, high.raw)};
#else
    return hn::IfNegativeThenElse(high, hn::Neg(size), size);
#endif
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
    return hn::OddEven(hn::BitCast(kI32, odd), OddLanes(hn::BitCast(kI32, even))) >> right_;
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
