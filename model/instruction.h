// The instruction set of the open simulator.
//
// An instruction is one operation on up to four operands, each a run of bytes in a segment. Tensors
// are dense and row-major, and pictures are [batch][row][column][channel]. Everything that decides
// where a kernel reads and writes is in the instruction, and is checked once. The operands hold
// only numbers, and any bytes there have a defined result. For an index out of range or an integer
// divisor of zero, that result is a failed run.
//
// The operations' structs are the stored format: runs of little-endian 32-bit fields. So they never
// change. The set grows by new operations at the end of `Operation`, and new values of the
// enumerations.
#pragma once

#include <array>
#include <variant>

#include "base/bytes.h"
#include "base/result.h"
#include "model/byte_operations.h"
#include "model/network_operations.h"
#include "model/opcode.h"
#include "model/wide_operations.h"

namespace trinity::model {

// An operation's number in a stored program is its position here.
using Operation =
    std::variant<Copy, Convolution, Pool, Reduce, Binary, WeightedSum, Lookup, Quantize, Dequantize,
                 Softmax, Resize, WideConvolution, MatrixProduct, WidePool, WideReduce, WideResize,
                 QuantizedBinary, PlainBinary, PlainUnary, Requantize, Convert, Curve, Normalize,
                 Choose, IndexedCopy, TopPositions, Lstm, Detect, RunningSum>;

template <class Op, class... Ops>
concept OneOf = (std::is_same_v<Op, Ops> || ...);

struct Address {
  uint32_t segment = 0;
  uint32_t offset = 0;
};

// The roles of operands, as indices. The output may not overlap the others.
enum Role : uint8_t { kInput, kSecondInput, kWeights, kOutput };
inline constexpr std::array kRoles{kInput, kSecondInput, kWeights, kOutput};

struct Instruction {
  Opcode opcode = Opcode::kReshape;
  Operation operation;
  std::array<Address, kRoles.size()> operands;
};

// Fails with EINVAL, or ENOEXEC for a value that a later release may have defined.
Status CheckOperation(const Operation& operation);

// The bytes from each operand's address to its end, or 0 if the operation has no such operand. The
// operation must have passed CheckOperation.
using Spans = std::array<uint64_t, kRoles.size()>;
Spans SpansOf(const Operation& operation);

// The stored form, which DecodeProgram reads. Nothing is checked.
Bytes EncodeProgram(std::span<const Instruction> instructions);

}  // namespace trinity::model
