// Each processor's instruction that multiplies four pairs of bytes in a lane, and the form in which
// it wants its operands. Only a processor that has the instruction may run this: see kernels.cc.
//
// It is written in assembly because Highway's targets do not include it, and because GCC 12, given
// the intrinsic, copies every sum in every step of a loop.
#if defined(TRINITY_DOT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRINITY_DOT_PRODUCT_INL_H
#undef TRINITY_DOT_PRODUCT_INL_H
#else
#define TRINITY_DOT_PRODUCT_INL_H
#endif

#include "emul/sim/vector/processor-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trinity::sim::HWY_NAMESPACE {

constexpr size_t kPanelVectors = model::kPanelChannels / kLanes;
using PanelQuads = std::array<U8, kPanelVectors>;

// Each processor defines:
//
//   kSignedInputs     whether the inputs are int8; the weights always are
//   kSumRegisters     how many vectors of sums leave room for the operands
//   AddQuadProducts   the sum plus the four products of each lane's bytes, wrapping
//   LoadPanelQuads    four rows of a panel, with each channel's four weights in one lane

#if HWY_ARCH_ARM_A64

constexpr bool kSignedInputs = true;
constexpr size_t kSumRegisters = 24;

#ifndef __ARM_FEATURE_DOTPROD
// This tells the assembler alone. The compiler must not use newer instructions elsewhere.
#define TRINITY_ALLOW_SDOT ".arch armv8.4-a+crypto\n\t"
#else
#define TRINITY_ALLOW_SDOT
#endif

HWY_INLINE I32 AddQuadProducts(I32 sum, U8 inputs, U8 weights) {
  asm(TRINITY_ALLOW_SDOT "sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(inputs.raw), "w"(weights.raw));
  return sum;
}

HWY_INLINE PanelQuads LoadPanelQuads(const uint8_t* rows) {
  const uint8x16x2_t even = vzipq_u8(vld1q_u8(rows), vld1q_u8(rows + 32));
  const uint8x16x2_t odd = vzipq_u8(vld1q_u8(rows + 16), vld1q_u8(rows + 48));
  const uint8x16x2_t low = vzipq_u8(even.val[0], odd.val[0]);
  const uint8x16x2_t high = vzipq_u8(even.val[1], odd.val[1]);
  return {U8(low.val[0]), U8(low.val[1]), U8(high.val[0]), U8(high.val[1])};
}

#else

constexpr bool kSignedInputs = false;

// Takes each 16 bytes for a square of four by four.
HWY_INLINE U8 TransposeBytes(U8 bytes) {
  alignas(16) static constexpr uint8_t kOrder[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                   2, 6, 10, 14, 3, 7, 11, 15};
  return hn::TableLookupBytes(bytes, hn::LoadDup128(kU8, kOrder));
}

#if HWY_TARGET == HWY_AVX3

constexpr size_t kSumRegisters = 24;

HWY_INLINE I32 AddQuadProducts(I32 sum, U8 inputs, U8 weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
  return sum;
}

HWY_INLINE PanelQuads LoadPanelQuads(const uint8_t* rows) {
  return {TransposeBytes(TransposeWords(hn::LoadU(kU8, rows)))};
}

#else

constexpr size_t kSumRegisters = 12;

// Without {vex}, the assembler would choose the encoding of AVX-512.
HWY_INLINE I32 AddQuadProducts(I32 sum, U8 inputs, U8 weights) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(inputs.raw), "x"(weights.raw));
  return sum;
}

HWY_INLINE PanelQuads LoadPanelQuads(const uint8_t* rows) {
  const __m256i order = _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7);
  const __m256i upper = _mm256_permutevar8x32_epi32(hn::LoadU(kU8, rows).raw, order);
  const __m256i lower = _mm256_permutevar8x32_epi32(hn::LoadU(kU8, rows + 32).raw, order);
  return {TransposeBytes(U8{_mm256_unpacklo_epi64(upper, lower)}),
          TransposeBytes(U8{_mm256_unpackhi_epi64(upper, lower)})};
}

#endif
#endif

}  // namespace trinity::sim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
