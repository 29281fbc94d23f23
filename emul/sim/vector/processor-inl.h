// The vector types, and the steps for which some processor has a better way than Highway's. Like
// the other -inl.h files, this is compiled once for each instruction set. It and dot_product-inl.h
// alone ask which one that is.
#if defined(TRINITY_PROCESSOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_PROCESSOR_INL_H
#undef TRINITY_PROCESSOR_INL_H
#else
#define TRINITY_PROCESSOR_INL_H
#endif

#include <hwy/highway.h>

#include <bit>

#include "emul/sim/copy.h"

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

HWY_INLINE I32 OddLanes(I32 v) {
  return hn::BitCast(kI32, hn::ShiftRight<32>(hn::BitCast(kU64, v)));
}

// The upper words of both, in turns.
HWY_INLINE I32 UpperWords(I64 even, I64 odd) {
#if HWY_TARGET == HWY_AVX3
  return I32{_mm512_mask_shuffle_epi32(odd.raw, 0x5555, even.raw, _MM_PERM_DDBB)};
#else
  return hn::OddEven(hn::BitCast(kI32, odd), OddLanes(hn::BitCast(kI32, even)));
#endif
}

// `size` must be zero where `value` is.
HWY_INLINE I32 WithSignOf(I32 value, I32 size) {
#if HWY_TARGET == HWY_AVX2
  return I32{_mm256_sign_epi32(size.raw, value.raw)};
#else
  return hn::IfNegativeThenElse(value, hn::Neg(size), size);
#endif
}

#if HWY_TARGET == HWY_AVX3
// Takes the sixteen words for a square of four by four.
HWY_INLINE U8 TransposeWords(U8 words) {
  const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return U8{_mm512_maskz_permutexvar_epi32(0xffff, order, words.raw)};
}
#endif

// Saturates what ReorderDemote2To has made of four vectors, and restores their order.
HWY_INLINE U8 DemoteInOrder(I16 first, I16 second) {
#if HWY_TARGET == HWY_AVX3
  return TransposeWords(U8{_mm512_packus_epi16(first.raw, second.raw)});
#elif HWY_TARGET == HWY_AVX2
  return U8{_mm256_permutevar8x32_epi32(_mm256_packus_epi16(first.raw, second.raw),
                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return hn::Combine(kU8, hn::DemoteTo(kHalfU8, second), hn::DemoteTo(kHalfU8, first));
#endif
}

HWY_INLINE uint16_t GreatestLane(hn::Vec<hn::ScalableTag<uint16_t>> lanes) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#if HWY_TARGET == HWY_AVX3
  const auto half = hn::Max(hn::LowerHalf(lanes), hn::UpperHalf(hn::Full256<uint16_t>(), lanes));
#else
  const auto half = lanes;
#endif
  const auto least =
      hn::Not(hn::Max(hn::LowerHalf(half), hn::UpperHalf(hn::Full128<uint16_t>(), half)));
  return ~_mm_cvtsi128_si32(_mm_minpos_epu16(least.raw));
#else
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<uint16_t>(), lanes));
#endif
}

// Copies the first `count` of kBytes bytes. It may read as far as the next power of two.
template <size_t kBytes>
class PartCopier {
 public:
  explicit PartCopier(size_t count) : count_(count) {}

  HWY_INLINE void operator()(uint8_t* target, const uint8_t* source) const {
#if HWY_TARGET == HWY_AVX3
    const hn::CappedTag<uint8_t, std::bit_ceil(kBytes)> tag;
    hn::BlendedStore(hn::LoadU(tag, source), hn::FirstN(tag, count_), tag, target);
#else
    CopyBytes(target, source, count_);
#endif
  }

 private:
  size_t count_;
};

// The kernels that multiply pairs have no form of 512 bits.
#if HWY_TARGET != HWY_AVX3

// Widens bytes, in an order from which InterleaveLower makes the first half and InterleaveUpper the
// second. Those work within 128 bits.
HWY_INLINE I16 WidenForInterleaving(const uint8_t* bytes) {
#if HWY_TARGET == HWY_AVX2
  const hn::Vec256<uint8_t> order{_mm256_setr_epi8(              //
      0, -1, 1, -1, 2, -1, 3, -1, 8, -1, 9, -1, 10, -1, 11, -1,  //
      4, -1, 5, -1, 6, -1, 7, -1, 12, -1, 13, -1, 14, -1, 15, -1)};
  const U8 twice{_mm256_broadcastsi128_si256(hn::LoadU(kHalfU8, bytes).raw)};
  return hn::BitCast(kI16, hn::TableLookupBytesOr0(twice, order));
#else
  return hn::PromoteTo(kI16, hn::LoadU(kHalfU8, bytes));
#endif
}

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

#endif

// Looks up each byte of a vector in a table of 256.
class ByteTable {
#if HWY_ARCH_ARM_A64
 public:
  explicit ByteTable(const uint8_t* entries) : quarters_(LoadAt<Quarters>(entries, 0)) {}

  // One instruction looks up 64 entries, and leaves the lanes whose index is past them.
  HWY_INLINE U8 operator()(U8 index) const {
    U8 entries = hn::Zero(kU8);
    for (const uint8x16x4_t& quarter : quarters_) {
      entries.raw = vqtbx4q_u8(entries.raw, quarter, index.raw);
      index = hn::Sub(index, hn::Set(kU8, 64));
    }
    return entries;
  }

 private:
  using Quarters = std::array<uint8x16x4_t, 4>;
  Quarters quarters_;
#else
 public:
  explicit ByteTable(const uint8_t* entries) {
    U8 previous = hn::Zero(kU8);
    for (size_t row = 0; row < 16; ++row) {
      alignas(16) const auto sixteen = LoadAt<std::array<uint8_t, 16>>(entries, row);
      const U8 current = hn::LoadDup128(kU8, sixteen.data());
      differences_[row] = row == 8 ? current : hn::Xor(current, previous);
      previous = current;
    }
  }

  // x86's shuffle goes by an index's low four bits, and gives 0 for a negative index. So with each
  // row of the table stored as its difference from the row before, the rows up to a byte's own
  // combine to its entry. That reaches 128 entries, and the byte's top bit chooses between two such
  // results.
  HWY_INLINE U8 operator()(U8 bytes) const {
    const U8 low_bits = hn::And(bytes, hn::Set(kU8, 0x7F));
    U8 index = low_bits;
    U8 low = hn::Zero(kU8);
    U8 high = hn::Zero(kU8);
    Unrolled<8>([&](size_t row) {
      low = hn::Xor(low, hn::TableLookupBytesOr0(differences_[row], index));
      high = hn::Xor(high, hn::TableLookupBytesOr0(differences_[8 + row], index));
      index = hn::Sub(index, hn::Set(kU8, 16));
    });
    return hn::IfThenElse(hn::Eq(bytes, low_bits), low, high);
  }

 private:
  U8 differences_[16];
#endif
};

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
