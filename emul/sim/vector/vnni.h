// The convolutions' inner loop in AVX-512 VNNI, where one instruction adds the pair products of a
// whole block of channels. It reads what the AVX2 kernels have staged, and they finish its sums.
#pragma once

#include <cstddef>
#include <cstdint>

namespace trinity::sim::vnni {

inline constexpr size_t kChannels = 16;
inline constexpr size_t kMostPixels = 12;

// Each of `pixels` windows has runs of `run_pairs` pairs of numbers. For each pair in turn, the
// weights have a pair for each channel.
struct Windows {
  const int16_t* numbers;
  size_t pixels;
  size_t pixel_step;
  size_t run_pairs;
  const int16_t* weights;
};

#ifdef __x86_64__

bool IsAvailable();

// Writes sums[pixel][channel], over the runs at all these offsets.
void SumTogether(const Windows& windows, const size_t* run_offsets, size_t runs, int32_t* sums);

// Writes sums[pixel][run][channel].
void SumApart(const Windows& windows, size_t run_step, size_t runs, int32_t* sums);

#endif

}  // namespace trinity::sim::vnni
