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
//
// All that is particular to an operation stands together in a header of model/operations/:
//
//   struct Op           its fields, and as `kOpcode` any opcode that it alone carries
//   CheckFields         the rules that make it well formed
//   OperandSpans        the sizes of its operands
//   WorkOf              its kind of work, shapes and passes, for the timing model
#pragma once

#include <array>
#include <variant>

#include "base/bytes.h"
#include "base/result.h"
#include "model/operations/channel_convolution.h"
#include "model/operations/conversion.h"
#include "model/operations/convolution.h"
#include "model/operations/copy.h"
#include "model/operations/detect.h"
#include "model/operations/functions.h"
#include "model/operations/local_response.h"
#include "model/operations/lstm.h"
#include "model/operations/matrix_product.h"
#include "model/operations/pairs.h"
#include "model/operations/pool.h"
#include "model/operations/real.h"
#include "model/operations/reduce.h"
#include "model/operations/resize.h"
#include "model/operations/rows.h"
#include "model/operations/selection.h"

namespace trinity::model {

// An operation's number in a stored program is its position here.
using Operation =
    std::variant<Copy, Convolution, Pool, Reduce, Binary, WeightedSum, Lookup, Quantize, Dequantize,
                 Softmax, Resize, WideConvolution, MatrixProduct, WidePool, WideReduce, WideResize,
                 QuantizedBinary, PlainBinary, PlainUnary, Requantize, Convert, Curve, Normalize,
                 Choose, IndexedCopy, TopPositions, Lstm, Detect, RunningSum, LocalResponse,
                 ChannelConvolution, Int16Convolution, RealUnary, RealBinary, RealAverage,
                 RealResize, RealSoftmax, Standardize>;

template <class Op, class... Ops>
concept OneOf = (std::is_same_v<Op, Ops> || ...);

struct Address {
  uint32_t segment = 0;
  uint32_t offset = 0;
};

struct Instruction {
  Opcode opcode = Opcode::kReshape;
  Operation operation;
  std::array<Address, kRoles.size()> operands;
};

// Fails with EINVAL, or ENOEXEC for a value that a later release may have defined.
Status CheckOperation(const Operation& operation);

// The operation must have passed CheckOperation.
Spans SpansOf(const Operation& operation);

// The same holds here. WorkloadsOf also gives element-wise instructions their neighbours' shapes.
Workload WorkloadOf(const Instruction& instruction);

// The stored form, which DecodeProgram reads. Nothing is checked.
Bytes EncodeProgram(std::span<const Instruction> instructions);

}  // namespace trinity::model
