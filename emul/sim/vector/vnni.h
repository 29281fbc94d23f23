// The convolutions' inner loop in AVX-512 VNNI, where one register holds a whole panel of channels.
// It reads what the AVX2 kernels have staged, and writes the output's bytes.
#pragma once

#include "emul/sim/tiling.h"

namespace trinity::sim::vnni {

// One panel's part of a tile of the output.
struct Target {
  Patch patch;
  size_t channels;
  const uint8_t* panel;
  model::Encoding encoding;
};

// A tile's inputs, after Winograd's transform. Distances count 16-bit numbers.
struct Quads {
  const int16_t* points;
  size_t count;
  size_t quad_step;
  size_t point_step;
  size_t channel_pairs;
};

#ifdef __x86_64__

bool IsAvailable();

void Convolve(const Tiling& tiling, const int16_t* staged, const int16_t* weights,
              const Target& target);

void ConvolveQuads(const Quads& quads, const int16_t* weights, const Target& target);

#endif

}  // namespace trinity::sim::vnni
