#include "model/program.h"

#include <npubinfmt.h>

#include "model/instruction.h"

namespace trinity::model {
namespace {

using Signature = std::array<char, 8>;
constexpr Signature kSignature{'O', 'P', 'E', 'N', 'T', 'R', 'V', '2'};
constexpr uint32_t kVersion = 1;

// A program is this, and then its instructions. Bytes after the last one are ignored.
struct ProgramHeader {
  Signature signature;
  uint32_t version;
  uint32_t count;
};

// An instruction is this, and then its operation's struct.
struct InstructionHeader {
  uint16_t operation;
  Opcode opcode;
  uint32_t operation_bytes;
  std::array<Address, kRoles.size()> operands;
};

static_assert(sizeof(ProgramHeader) +
                  kMaxInstructions * (sizeof(InstructionHeader) + sizeof(Operation)) <=
              kMaxProgramBytes);

constexpr std::array kRoleNames{"input", "second input", "weights", "output"};

template <Plain T>
Result<T> Take(ByteView& bytes) {
  if (bytes.size() < sizeof(T)) return Fail(EINVAL, "the program ends too soon");
  const T value = Load<T>(bytes);
  bytes = bytes.subspan(sizeof(T));
  return value;
}

template <size_t kIndex = 0>
Status TakeOperation(const InstructionHeader& header, ByteView& bytes, Operation& operation) {
  if constexpr (kIndex == std::variant_size_v<Operation>) {
    return Fail(ENOEXEC, "operation {} is unknown to this release", header.operation);
  } else {
    if (header.operation != kIndex) return TakeOperation<kIndex + 1>(header, bytes, operation);
    using Op = std::variant_alternative_t<kIndex, Operation>;
    if (header.operation_bytes != sizeof(Op)) {
      return Fail(EINVAL, "it has {} bytes, not {}", header.operation_bytes, sizeof(Op));
    }
    operation = TRY(Take<Op>(bytes));
    return CheckOperation(operation);
  }
}

// Also raises `segment_bytes` to what the operands need.
Status CheckOperands(const Instruction& instruction, std::vector<uint64_t>& segment_bytes) {
  const Spans spans = SpansOf(instruction.operation);
  const Address output = instruction.operands[kOutput];
  for (const Role role : kRoles) {
    if (spans[role] == 0) continue;
    const auto [segment, offset] = instruction.operands[role];
    if (segment >= MAX_SEGMENTS) {
      return Fail(EINVAL, "its {} is in segment {}, past the last", kRoleNames[role], segment);
    }
    if (role != kOutput && segment == output.segment && offset < output.offset + spans[kOutput] &&
        output.offset < offset + spans[role]) {
      return Fail(EINVAL, "its output overlaps its {}", kRoleNames[role]);
    }
    if (segment >= segment_bytes.size()) segment_bytes.resize(segment + 1);
    segment_bytes[segment] = std::max(segment_bytes[segment], offset + spans[role]);
  }
  return {};
}

Status TakeInstruction(ByteView& bytes, Instruction& instruction,
                       std::vector<uint64_t>& segment_bytes) {
  const auto header = TRY(Take<InstructionHeader>(bytes));
  if (OpcodeName(header.opcode) == nullptr) {
    return Fail(ENOEXEC, "opcode {:#x} is unknown to this release",
                static_cast<unsigned>(header.opcode));
  }
  instruction.opcode = header.opcode;
  instruction.operands = header.operands;
  TRY(TakeOperation(header, bytes, instruction.operation));
  return CheckOperands(instruction, segment_bytes);
}

Status CheckInstructionFits(const Instruction& instruction, size_t index,
                            std::span<const MutableByteView> segments) {
  const Spans spans = SpansOf(instruction.operation);
  for (const Role role : kRoles) {
    if (spans[role] == 0) continue;
    const auto [segment, offset] = instruction.operands[role];
    if (segment >= segments.size()) {
      return Fail(EINVAL, "instruction {} ({}) has its {} in segment {}, but the request has {}",
                  index, OpcodeName(instruction.opcode), kRoleNames[role], segment,
                  segments.size());
    }
    if (!RangeFits(offset, spans[role], segments[segment].size())) {
      return Fail(EINVAL,
                  "the {} of instruction {} ({}), {} bytes at offset {}, leaves segment {} of {} "
                  "bytes; give each segment the size that the model's header states",
                  kRoleNames[role], index, OpcodeName(instruction.opcode), spans[role], offset,
                  segment, segments[segment].size());
    }
  }
  return {};
}

}  // namespace

Program::Program() = default;
Program::Program(const Program& other) = default;
Program::Program(Program&& other) noexcept = default;
Program::~Program() = default;

Program& Program::operator=(Program other) noexcept {
  instructions_.swap(other.instructions_);
  segment_bytes_.swap(other.segment_bytes_);
  return *this;
}

size_t Program::size() const { return instructions_.size(); }

const Instruction& Program::operator[](size_t index) const { return instructions_[index]; }

Status Program::CheckFits(std::span<const MutableByteView> segments) const {
  bool fits = segment_bytes_.size() <= segments.size();
  for (size_t i = 0; fits && i < segment_bytes_.size(); ++i) {
    fits = segment_bytes_[i] <= segments[i].size();
  }
  if (fits) return {};
  for (size_t i = 0; i < size(); ++i) TRY(CheckInstructionFits(instructions_[i], i, segments));
  return {};
}

bool IsOwnProgram(ByteView bytes) {
  return bytes.size() >= sizeof kSignature && Load<Signature>(bytes) == kSignature;
}

Result<Program> DecodeProgram(ByteView bytes) {
  if (!IsOwnProgram(bytes)) {
    return Fail(ENOEXEC,
                "the program lacks the signature of `triv2 compile`; one from Samsung's compiler "
                "needs the mRPsim back end");
  }
  const auto header = TRY(Take<ProgramHeader>(bytes));
  if (header.version != kVersion) {
    return Fail(ENOEXEC,
                "the program has version {}, and this release runs version {}; upgrade "
                "trinity-cuse, or compile the model again",
                header.version, kVersion);
  }
  if (header.count == 0 || header.count > kMaxInstructions) {
    return Fail(EINVAL, "the program has {} instructions, not 1 to {}", header.count,
                kMaxInstructions);
  }
  Program program;
  program.instructions_.reserve(header.count);
  for (uint32_t i = 0; i < header.count; ++i) {
    const Status taken =
        TakeInstruction(bytes, program.instructions_.emplace_back(), program.segment_bytes_);
    if (!taken) {
      return Fail(taken.error().code, "instruction {}: {}; compile the model again", i,
                  taken.error().reason);
    }
  }
  return program;
}

Bytes EncodeProgram(std::span<const Instruction> instructions) {
  Bytes bytes;
  const auto append = [&](ByteView more) {
    bytes.resize(bytes.size() + more.size());
    std::memcpy(&*(bytes.end() - std::ssize(more)), more.data(), more.size());
  };
  append(BytesOf(ProgramHeader{kSignature, kVersion, static_cast<uint32_t>(instructions.size())}));
  for (const Instruction& instruction : instructions) {
    const ByteView operation =
        std::visit([](const auto& op) { return BytesOf(op); }, instruction.operation);
    append(BytesOf(InstructionHeader{static_cast<uint16_t>(instruction.operation.index()),
                                     instruction.opcode, static_cast<uint32_t>(operation.size()),
                                     instruction.operands}));
    append(operation);
  }
  return bytes;
}

}  // namespace trinity::model
