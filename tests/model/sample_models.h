// Small .tvn models, made without the compiler, for tests of what surrounds the simulator.
//
// Their segments are the same four. Input and output are `bytes` of QASYMM8, and each output byte
// is the input byte plus `steps`, modulo 256. A step that is skipped, or whose predecessor has not
// run, shows in the result.
#pragma once

#include "base/bytes.h"

namespace trinity::test {

enum SampleSegment : uint8_t { kSampleWeights, kSampleScratch, kSampleInput, kSampleOutput };

// One instruction for each step, up to model::kMaxInstructions. The weights are a table of 256
// bytes that each step applies.
Bytes CountingModel(uint32_t steps, uint32_t bytes = 64);

// Counts with convolutions, ordinary and depthwise in turn, and so stops at 255. It has 64 bytes.
Bytes ConvolvingModel(uint32_t steps);

// Roughly what one thread computes, for tests that need a run to last.
#ifdef TRINITY_SANITIZED
inline constexpr uint32_t kMegaMacsPerMs = 4;
#else
inline constexpr uint32_t kMegaMacsPerMs = 100;
#endif

inline constexpr uint32_t kMostMegaMacs = 65'536;

// Each step follows a convolution of `mega_macs` million multiplications, up to kMostMegaMacs.
Bytes SlowModel(uint32_t steps, uint32_t mega_macs, uint32_t bytes = 64);

// A model with state, which it keeps in kSampleScratch. Each output byte is that of the previous
// run's input plus 2, or 1 at a fresh start. The convolution comes after the state has changed.
Bytes EchoModel(uint32_t mega_macs = 0, uint32_t bytes = 64);

}  // namespace trinity::test
