#include "model/compiler/program_builder.h"

#include <map>

#include "model/program.h"

namespace trinity::model {
namespace {

constexpr uint64_t kAlignment = 64;
constexpr uint64_t kMaxWeightBytes = uint64_t{1} << 31;

template <class AnInstruction, class Visit>
void ForEachOperand(AnInstruction& instruction, const Visit& visit) {
  const Spans spans = SpansOf(instruction.operation);
  for (const Role role : kRoles) {
    if (spans[role] != 0) visit(instruction.operands[role]);
  }
}

// `taken` maps the start of each range in use to its end.
uint64_t LowestGap(const std::map<uint64_t, uint64_t>& taken, uint64_t bytes) {
  uint64_t offset = 0;
  for (const auto& [start, end] : taken) {
    if (offset + bytes <= start) break;
    offset = RoundUp(end, kAlignment);
  }
  return offset;
}

}  // namespace

Address ProgramBuilder::NewBuffer(uint64_t bytes) {
  buffers_.push_back({bytes});
  return {static_cast<uint32_t>(buffers_.size() - 1)};
}

Status ProgramBuilder::CheckRoomForConstant(uint64_t bytes) const {
  if (RangeFits(program_.weights.size(), bytes, kMaxWeightBytes)) return {};
  return Fail(EFBIG, "the model's weights exceed the limit of 2 GiB");
}

Result<Address> ProgramBuilder::NewConstant(ByteView bytes) {
  TRY(CheckRoomForConstant(bytes.size()));
  Bytes& weights = program_.weights;
  weights.resize(RoundUp(weights.size(), kAlignment));
  const Address buffer = NewBuffer(bytes.size());
  buffers_.back().place = {kWeightSegment, static_cast<uint32_t>(weights.size())};
  weights.insert(weights.end(), bytes.begin(), bytes.end());
  return buffer;
}

uint32_t ProgramBuilder::GiveSegment(Address buffer) {
  const auto segment = static_cast<uint32_t>(program_.segment_sizes.size());
  buffers_[buffer.segment].place = {segment};
  program_.segment_sizes.push_back(buffers_[buffer.segment].bytes);
  return segment;
}

Status ProgramBuilder::Emit(const Instruction& instruction) {
  TRY(CheckOperation(instruction.operation));
  if (program_.instructions.size() == kMaxInstructions) {
    return Fail(EFBIG, "the model needs more than the limit of {} instructions", kMaxInstructions);
  }
  program_.instructions.push_back(instruction);
  program_.layers.push_back(layer_);
  return {};
}

void ProgramBuilder::DropUnneeded() {
  std::vector<Instruction>& instructions = program_.instructions;
  // Walks backwards, and gathers those that stay at the end.
  size_t kept = instructions.size();
  for (size_t i = instructions.size(); i-- > 0;) {
    const Buffer& output = buffers_[instructions[i].operands[kOutput].segment];
    if (!output.place && !output.last_use) continue;
    instructions[--kept] = instructions[i];
    program_.layers[kept] = program_.layers[i];
    ForEachOperand(instructions[kept], [&](Address operand) {
      Buffer& buffer = buffers_[operand.segment];
      if (!buffer.last_use) buffer.last_use = kept;
    });
  }
  const auto dropped = static_cast<ptrdiff_t>(kept);
  instructions.erase(instructions.begin(), instructions.begin() + dropped);
  program_.layers.erase(program_.layers.begin(), program_.layers.begin() + dropped);
  for (Buffer& buffer : buffers_) {
    if (buffer.last_use) *buffer.last_use -= kept;
  }
}

Status ProgramBuilder::PlaceScratch() {
  const auto segment = static_cast<uint32_t>(program_.segment_sizes.size());
  std::map<uint64_t, uint64_t> taken;
  uint64_t size = 0;
  for (size_t i = 0; i < program_.instructions.size(); ++i) {
    const Instruction& instruction = program_.instructions[i];
    ForEachOperand(instruction, [&](Address operand) {
      Buffer& buffer = buffers_[operand.segment];
      if (buffer.place) return;
      const uint64_t offset = LowestGap(taken, buffer.bytes);
      buffer.place = {segment, static_cast<uint32_t>(offset)};
      taken[offset] = offset + buffer.bytes;
      size = std::max(size, offset + buffer.bytes);
    });
    if (size > UINT32_MAX) {
      return Fail(EFBIG, "the model needs over 4 GiB of scratch memory; use a smaller input");
    }
    ForEachOperand(instruction, [&](Address operand) {
      const Buffer& buffer = buffers_[operand.segment];
      if (buffer.place->segment == segment && buffer.last_use == i) {
        taken.erase(buffer.place->offset);
      }
    });
  }
  if (size > 0) program_.segment_sizes.push_back(size);
  return {};
}

Result<LinkedProgram> ProgramBuilder::Link() && {
  DropUnneeded();
  TRY(PlaceScratch());
  for (Instruction& instruction : program_.instructions) {
    ForEachOperand(instruction, [&](Address& operand) {
      const Address place = *buffers_[operand.segment].place;
      operand = {place.segment, place.offset + operand.offset};
    });
  }
  // The device has no empty buffers.
  program_.segment_sizes[kWeightSegment] = std::max<uint64_t>(program_.weights.size(), kAlignment);
  return std::move(program_);
}

}  // namespace trinity::model
