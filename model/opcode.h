// The operations of the TRIV2 driver's profile records. An instruction carries one as a label: it
// says what the instruction is called in a profile, and has no effect on what it computes.
#pragma once

#include <cstdint>

namespace trinity::model {

enum class Opcode : uint16_t {
  kRescale = 0x04,
  kRelu = 0x08,
  kPrelu = 0x0A,
  kAdd = 0x0C,
  kReduceMean = 0x0E,
  kMaxPool = 0x10,
  kAveragePool = 0x12,
  kConvolution = 0x14,
  kTransposedConvolution = 0x18,
  kMultiply = 0x1A,
  kDepthwise = 0x1C,
  kArgMax = 0x42,
  kReshape = 0x44,
  kTranspose = 0x46,
  kConcatenate = 0x48,
  kPad = 0x4A,
  kStridedSlice = 0x4C,
  kConvertFormat = 0x4E,
  kSigmoid = 0x50,
  kTanh = 0x52,
  kRsqrt = 0x58,
  kSoftmax = 0x5C,
  kGreater = 0x66,
  kPower = 0x6A,
  kBatchToSpace = 0x70,
  kSpaceToBatch = 0x72,
  kDepthToSpace = 0x74,
  kSpaceToDepth = 0x76,
  kResizeBilinear = 0x7C,
  kResizeNearest = 0x7E,
};

// The driver's name, such as CONV_I8, or null if `opcode` is none of the above.
const char* OpcodeName(Opcode opcode);

}  // namespace trinity::model
