#include "emul/sim/vector/vnni.h"

#ifdef __x86_64__

#include <immintrin.h>

#include <array>
#include <utility>

#define TRINITY_VNNI __attribute__((target("avx512f,avx512vnni")))

namespace trinity::sim::vnni {
namespace {

using Pair = int16_t[2];

// The sums of a fixed number of pixels, which stay in registers.
template <size_t kPixels>
struct Sums {
  __m512i of_pixel[kPixels]{};

  // Returns the end of the weights that it used.
  TRINITY_VNNI const int16_t* AddRun(const Windows& windows, const int16_t* pair,
                                     const int16_t* weights) {
    for (size_t i = 0; i < windows.run_pairs; ++i, pair += 2, weights += 2 * kChannels) {
      const __m512i factors = _mm512_loadu_si512(weights);
#pragma GCC unroll 12
      for (size_t pixel = 0; pixel < kPixels; ++pixel) {
        const auto& both = *reinterpret_cast<const Pair*>(pair + pixel * windows.pixel_step);
        // Given the intrinsic, GCC 12 copies every sum in every step.
        asm("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(of_pixel[pixel]) : "v"(factors), "m"(both));
      }
    }
    return weights;
  }

  TRINITY_VNNI void Store(int32_t* sums, size_t pixel_step) const {
#pragma GCC unroll 12
    for (size_t pixel = 0; pixel < kPixels; ++pixel) {
      _mm512_storeu_si512(sums + pixel * pixel_step, of_pixel[pixel]);
    }
  }
};

template <size_t kPixels>
TRINITY_VNNI void Together(const Windows& given, const size_t* run_offsets, size_t runs,
                           int32_t* result) {
  const Windows windows = given;
  const int16_t* weights = windows.weights;
  Sums<kPixels> sums;
  for (size_t run = 0; run < runs; ++run) {
    weights = sums.AddRun(windows, windows.numbers + run_offsets[run], weights);
  }
  sums.Store(result, kChannels);
}

template <size_t kPixels>
TRINITY_VNNI void Apart(const Windows& given, size_t run_step, size_t runs, int32_t* result) {
  const Windows windows = given;
  const int16_t* weights = windows.weights;
  for (size_t run = 0; run < runs; ++run) {
    Sums<kPixels> sums;
    weights = sums.AddRun(windows, windows.numbers + run * run_step, weights);
    sums.Store(result + run * kChannels, runs * kChannels);
  }
}

template <size_t... kIndex>
constexpr auto ForEachSize(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{std::pair(&Together<kIndex + 1>, &Apart<kIndex + 1>)...};
}

constexpr auto kLoops = ForEachSize(std::make_index_sequence<kMostPixels>());

}  // namespace

bool IsAvailable() { return __builtin_cpu_supports("avx512vnni") != 0; }

void SumTogether(const Windows& windows, const size_t* run_offsets, size_t runs, int32_t* sums) {
  kLoops[windows.pixels - 1].first(windows, run_offsets, runs, sums);
}

void SumApart(const Windows& windows, size_t run_step, size_t runs, int32_t* sums) {
  kLoops[windows.pixels - 1].second(windows, run_step, runs, sums);
}

}  // namespace trinity::sim::vnni

#endif
