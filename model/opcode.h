// The operations of the TRIV2 driver's profile records. An instruction carries one as a label: it
// says what the instruction is called in a profile, and has no effect on what it computes.
#pragma once

#include <cstdint>

#include "model/number_type.h"

namespace trinity::model {

// These are the forms for 8 bits, from which OpcodeFor makes the others. An opcode that belongs to
// one operation is not listed here, but is a NamedOpcode in that operation's struct.
enum class Opcode : uint16_t {
  kRescale = 0x04,
  kNarrow = 0x06,  // from 16 bits to 8; this and the next have no other forms
  kWiden = 0x07,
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
  kElu = 0x54,
  kFloor = 0x56,
  kRsqrt = 0x58,
  kSqrt = 0x5A,
  kSoftmax = 0x5C,
  kDivide = 0x60,
  kFloorDivide = 0x62,
  kLogicalOr = 0x64,
  kGreater = 0x66,
  kGreaterEqual = 0x68,
  kPower = 0x6A,
  kExp = 0x6C,
  kNotEqual = 0x6E,
  kBatchToSpace = 0x70,
  kSpaceToBatch = 0x72,
  kDepthToSpace = 0x74,
  kSpaceToDepth = 0x76,
  kResizeBilinear = 0x7C,
  kResizeNearest = 0x7E,
  kInstanceNorm = 0x82,

  // The driver has none of the following.
  kCast = 0xC8,
  kL2Normalize = 0xCA,
  kLogSoftmax = 0xCC,
  kGelu = 0xCE,
  kFunction = 0xD0,  // any other of single elements, such as a logarithm
  kReduceProduct = 0xD2,
  kSvdf = 0xD6,
  kReadState = 0xDA,
  kWriteState = 0xDC,
  kRmsNorm = 0xE0,
};

// The driver's numbers are below 0xC0, and ours run from there to 0xFE. All are even.
struct NamedOpcode {
  uint16_t number;
  const char* stem;  // the name without its type, such as CONV

  constexpr operator Opcode() const { return Opcode{number}; }
};

// The form of `opcode` that works on `type`, such as CONV_I16 or ADD_F32.
Opcode OpcodeFor(Opcode opcode, NumberType type);

// The form of `opcode` for 8 bits.
Opcode BaseOf(Opcode opcode);

// Whether the driver lists `opcode` among the chip's. It lists only forms for 8 and 16 bits.
bool IsPublished(Opcode opcode);

// A name in the driver's style, such as CONV_I8, or null if `opcode` is no form of the above.
const char* OpcodeName(Opcode opcode);

}  // namespace trinity::model
