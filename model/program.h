// A program for the open simulator. model/instruction.h describes its instructions.
#pragma once

#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "model/workload.h"

namespace trinity::model {

inline constexpr size_t kMaxInstructions = 16384;
// DecodeProgram reads no more than this.
inline constexpr size_t kMaxProgramBytes = size_t{8} << 20;

struct Instruction;

// A private copy of a program, in which every instruction is well formed.
class Program {
 public:
  Program();
  Program(const Program& other);
  Program(Program&& other) noexcept;
  Program& operator=(Program other) noexcept;
  ~Program();

  size_t size() const;
  const Instruction& operator[](size_t index) const;

  // Fails with EINVAL, naming the instruction, if an operand would leave these segments.
  Status CheckFits(std::span<const MutableByteView> segments) const;

 private:
  friend Result<Program> DecodeProgram(ByteView bytes);

  std::vector<Instruction> instructions_;
  std::vector<uint64_t> segment_bytes_;  // how far the operands reach in each segment
};

// Copies before it checks, so `bytes` may change meanwhile. Fails with ENOEXEC for a program of
// another compiler or a later release, and EINVAL for a damaged one.
Result<Program> DecodeProgram(ByteView bytes);

// Whether `bytes` starts with this project's signature. Such a program must not reach real silicon.
bool IsOwnProgram(ByteView bytes);

// One for each instruction.
std::vector<Workload> WorkloadsOf(const Program& program);

}  // namespace trinity::model
