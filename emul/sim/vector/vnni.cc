#include "emul/sim/vector/vnni.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <span>
#include <utility>

// Intrinsics here take a full mask, since GCC 12 warns falsely about the forms without one.
#define TRINITY_VNNI __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#define TRINITY_VNNI_INLINE TRINITY_VNNI __attribute__((always_inline)) inline

namespace trinity::sim::vnni {
namespace {

using model::PanelHeader;

constexpr size_t kChannels = model::kPanelChannels;
constexpr size_t kMostPixels = 12;
constexpr size_t kMostQuads = 8;

// One for each channel. They wrap, as the sums must.
using Words = uint32_t __attribute__((vector_size(64)));
using Signed = int32_t __attribute__((vector_size(64)));

TRINITY_VNNI_INLINE Signed Clamp(Signed value, Signed low, Signed high) {
  value = value < low ? low : value;
  return value > high ? high : value;
}

// These two are PanelHeader::ScaleOf.
TRINITY_VNNI_INLINE Signed Multipliers(const uint8_t* panel) {
  return Signed(_mm512_loadu_si512(panel + offsetof(PanelHeader, multiplier))) & INT32_MAX;
}

TRINITY_VNNI_INLINE Signed Shifts(const uint8_t* panel) {
  const __m128i bytes = _mm_loadu_epi8(panel + offsetof(PanelHeader, shift));
  return Clamp(Signed(_mm512_maskz_cvtepi8_epi32(0xffff, bytes)), Signed{} - 31, Signed{} + 31);
}

// model::Rescale after its left shift, for the lower word of each 64-bit lane. One addition does
// both roundings; that of the right shift goes away from zero, so it depends on the sign.
class HalfRescaler {
 public:
  TRINITY_VNNI_INLINE HalfRescaler(__m512i multiplier, __m512i right) : multiplier_(multiplier) {
    const __m512i one = _mm512_set1_epi64(1);
    const __m512i half = one << right >> 1;
    right_ = right + 31;
    nudge_ = (half << 31) + (1 << 30);
    negative_nudge_ = right == 0 ? nudge_ : nudge_ - (one << 31);
  }

  template <bool kBeforeRelu>
  TRINITY_VNNI_INLINE __m512i Rescale(__m512i value) const {
    const __m512i product = _mm512_maskz_mul_epi32(0xff, value, multiplier_);
    if (kBeforeRelu) return (product + nudge_) >> right_;
    return (product + (product < 0 ? negative_nudge_ : nudge_)) >> right_;
  }

 private:
  __m512i multiplier_;
  __m512i right_{};
  __m512i nudge_{};
  __m512i negative_nudge_{};
};

// Turns a pixel's sums, which include the bias, into its bytes.
class Finisher {
 public:
  TRINITY_VNNI explicit Finisher(const Target& target)
      : Finisher(target, Multipliers(target.panel), Shifts(target.panel)) {}

  TRINITY_VNNI_INLINE Words bias() const { return bias_; }

  template <size_t kPixels>
  TRINITY_VNNI_INLINE void Store(const Words (&sums)[kPixels], uint8_t* output, size_t step) const {
    if (before_relu_) {
#pragma GCC unroll 12
      for (size_t i = 0; i < kPixels; ++i) StorePixel<true>(sums[i], output + i * step);
    } else {
#pragma GCC unroll 12
      for (size_t i = 0; i < kPixels; ++i) StorePixel<false>(sums[i] << left_, output + i * step);
    }
  }

 private:
  TRINITY_VNNI_INLINE Finisher(const Target& target, Signed multiplier, Signed shift)
      : bias_(Words(_mm512_loadu_si512(target.panel + offsetof(PanelHeader, bias)))),
        left_(Words(shift > 0 ? shift : 0)),
        even_(__m512i(multiplier), __m512i(left_ - Words(shift)) & 0xff),
        odd_(__m512i(multiplier) >> 32, __m512i(left_ - Words(shift)) >> 32),
        zero_(Signed{} + target.encoding.coding.zero_point),
        low_(target.encoding.low - zero_),
        high_(target.encoding.high - zero_),
        channels_(static_cast<__mmask16>((1U << target.channels) - 1)),
        before_relu_(target.encoding.low >= target.encoding.coding.zero_point &&
                     _mm512_test_epi32_mask(__m512i(left_), __m512i(left_)) == 0) {}

  template <bool kBeforeRelu>
  TRINITY_VNNI_INLINE void StorePixel(Words sums, uint8_t* output) const {
    const __m512i even = even_.Rescale<kBeforeRelu>(__m512i(sums));
    const __m512i odd =
        odd_.Rescale<kBeforeRelu>(_mm512_maskz_shuffle_epi32(0xffff, __m512i(sums), _MM_PERM_DDBB));
    const auto both = Signed(_mm512_mask_shuffle_epi32(even, 0xaaaa, odd, _MM_PERM_CCAA));
    const auto raw = __m512i(Clamp(both, low_, high_) + zero_);
    _mm_mask_storeu_epi8(output, channels_, _mm512_maskz_cvtepi32_epi8(0xffff, raw));
  }

  Words bias_;
  Words left_;
  HalfRescaler even_;
  HalfRescaler odd_;
  Signed zero_;
  Signed low_;
  Signed high_;
  __mmask16 channels_;
  bool before_relu_;  // and with no left shift
};

// Adds `count` pairs of products to each sum, and returns the end of the weights that it used.
template <bool kDepthwise, size_t kPixels>
TRINITY_VNNI_INLINE const int16_t* Accumulate(Words (&sums)[kPixels], const int16_t* pairs,
                                              size_t pixel_step, size_t pair_step,
                                              const int16_t* weights, size_t count) {
  using Operand = int16_t[kDepthwise ? 2 * kChannels : 2];
  const int16_t* end = weights + count * 2 * kChannels;
  do {
    const __m512i factors = _mm512_loadu_si512(weights);
#pragma GCC unroll 12
    for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      const auto& numbers = *reinterpret_cast<const Operand*>(pairs + pixel * pixel_step);
      // Given the intrinsic, GCC 12 copies every sum in every step.
      if constexpr (kDepthwise) {  // NOLINT(bugprone-branch-clone): it does not compare asm
        asm("vpdpwssd %2, %1, %0" : "+v"(sums[pixel]) : "v"(factors), "m"(numbers));
      } else {
        asm("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(sums[pixel]) : "v"(factors), "m"(numbers));
      }
    }
    pairs += pair_step;
    weights += 2 * kChannels;
  } while (weights != end);
  return end;
}

// Computes the patch's `columns`, of which there is a multiple of kPixels.
template <bool kDepthwise, size_t kPixels>
TRINITY_VNNI void ConvolveColumns(const Tiling& tiling, const int16_t* staged,
                                  const int16_t* all_weights, const Finisher& given,
                                  const Patch patch, Interval columns) {
  // In locals, which the stores of bytes cannot change.
  const Finisher finish = given;
  const std::span<const size_t> runs = tiling.run_offsets;
  const size_t run_pairs = tiling.run_pairs;
  const size_t pixel_step = tiling.pixel_step;
  const size_t pair_step = kDepthwise ? tiling.pair_step : 2;
  for (size_t y = 0; y < patch.rows; ++y, staged += tiling.row_step) {
    for (size_t x = columns.begin; x < columns.end; x += kPixels) {
      Words sums[kPixels];
#pragma GCC unroll 12
      for (Words& sum : sums) sum = finish.bias();
      const int16_t* weights = all_weights;
      for (const size_t run : runs) {
        weights = Accumulate<kDepthwise>(sums, staged + x * pixel_step + run, pixel_step, pair_step,
                                         weights, run_pairs);
      }
      finish.Store(sums, patch.At(y, x), patch.pixel_bytes);
    }
  }
}

using Products = Words[4][4];

template <size_t kQuads>
TRINITY_VNNI void MultiplyPoints(const Quads quads, size_t first, const int16_t* weights,
                                 Products* products) {
  const int16_t* points = quads.points + first * quads.quad_step;
  for (size_t point = 0; point < 16; ++point, points += quads.point_step) {
    Words sums[kQuads]{};
    weights = Accumulate<false>(sums, points, quads.quad_step, 2, weights, quads.channel_pairs);
#pragma GCC unroll 12
    for (size_t i = 0; i < kQuads; ++i) products[i][point / 4][point % 4] = sums[i];
  }
}

// Transforms a quad's products back, and stores those of its pixels that lie in the patch.
TRINITY_VNNI_INLINE void StoreQuad(const Products& products, const Finisher& finish,
                                   const Patch& patch, size_t y, size_t x) {
#pragma GCC unroll 2
  for (size_t i = 0; i < 2; ++i) {
    Words row[4];
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) {
      const Words* p = products[j];
      row[j] = i == 0 ? p[0] + p[1] + p[2] : p[1] - p[2] - p[3];
    }
    const Words left = Words(Signed(row[0] + row[1] + row[2]) >> 2) + finish.bias();
    const Words right = Words(Signed(row[1] - row[2] - row[3]) >> 2) + finish.bias();
    if (y + i == patch.rows) return;
    finish.Store({left}, patch.At(y + i, x), 0);
    if (x + 1 < patch.columns) finish.Store({right}, patch.At(y + i, x + 1), 0);
  }
}

// By the count of pixels or quads, less one.
template <bool kDepthwise>
constexpr auto kColumnLoops = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&ConvolveColumns<kDepthwise, kIndex + 1>...};
}(std::make_index_sequence<kMostPixels>());

constexpr auto kPointLoops = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array{&MultiplyPoints<kIndex + 1>...};
}(std::make_index_sequence<kMostQuads>());

// Groups are of like size, since a few pixels alone would wait for their own sums.
size_t GroupSize(size_t count, size_t most) {
  return DivideRoundingUp(count, DivideRoundingUp(count, most));
}

TRINITY_VNNI void ConvolvePatch(const Tiling& tiling, const int16_t* staged, const int16_t* weights,
                                const Target& target) {
  const Finisher finish(target);
  const auto& loops = tiling.op.depthwise != 0 ? kColumnLoops<true> : kColumnLoops<false>;
  const size_t columns = target.patch.columns;
  const size_t size = GroupSize(columns, kMostPixels);
  const size_t rest = columns % size;
  loops[size - 1](tiling, staged, weights, finish, target.patch, {0, columns - rest});
  if (rest == 0) return;
  loops[rest - 1](tiling, staged, weights, finish, target.patch, {columns - rest, columns});
}

TRINITY_VNNI void ConvolvePatch(const Quads& quads, const int16_t* weights, const Target& target) {
  const Finisher finish(target);
  const Patch patch = target.patch;
  const size_t size = GroupSize(quads.count, kMostQuads);
  Products products[kMostQuads];
  for (size_t first = 0, y = 0, x = 0; first < quads.count; first += size) {
    const size_t count = std::min(size, quads.count - first);
    kPointLoops[count - 1](quads, first, weights, products);
    for (size_t i = 0; i < count; ++i) {
      StoreQuad(products[i], finish, patch, y, x);
      x += 2;
      if (x >= patch.columns) {
        x = 0;
        y += 2;
      }
    }
  }
}

}  // namespace

bool IsAvailable() {
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vnni");
}

// A definition with TRINITY_VNNI would be a second version of the function that the header
// declares.
void Convolve(const Tiling& tiling, const int16_t* staged, const int16_t* weights,
              const Target& target) {
  ConvolvePatch(tiling, staged, weights, target);
}

void ConvolveQuads(const Quads& quads, const int16_t* weights, const Target& target) {
  ConvolvePatch(quads, weights, target);
}

}  // namespace trinity::sim::vnni

#endif
