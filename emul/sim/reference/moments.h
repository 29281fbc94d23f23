// What all kernels of a Standardize share: the way from sums of steps to a standard score.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "model/operations/real.h"

namespace trinity::sim {

// Exact sums over decoded numbers.
struct Moments {
  int64_t sum = 0;
  uint64_t squares = 0;

  void Add(int64_t steps) {
    sum += steps;
    squares += steps * steps;
  }
};

// The score of a number is (steps - centre) * gain + offset. Taking the whole part of the mean away
// first keeps float32 precise where the numbers lie close together, far from 0.
struct Score {
  int32_t centre = 0;
  float gain = 0;
  float offset = 0;

  Score(const model::Standardize& op, Moments moments) {
    const bool centres = op.kind == model::Standardize::Kind::kInstance;
    const double count = centres ? op.pixels : op.channels;
    const double mean = centres ? static_cast<double>(moments.sum) / count : 0;
    const double variance =
        std::max(static_cast<double>(moments.squares) / count - mean * mean, 0.0);
    const double scale = op.input.scale;
    const double deviation = std::sqrt(variance * scale * scale + op.epsilon);
    // Where all numbers equal the mean, their scores are 0 whatever epsilon is.
    const double exact_gain = variance > 0 && deviation > 0 ? scale / deviation : 0;
    centre = static_cast<int32_t>(std::lround(mean));
    gain = static_cast<float>(exact_gain);
    offset = static_cast<float>((centre - mean) * exact_gain);
  }

  float Of(int32_t steps) const { return static_cast<float>(steps - centre) * gain + offset; }
};

}  // namespace trinity::sim
