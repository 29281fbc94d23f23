#include "compiler/program_builder.h"

#include "compiler/arena.h"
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

}  // namespace

Status Weights::Write(const ByteSink& sink) const {
  constexpr std::array<std::byte, kAlignment> kPadding{};
  uint64_t end = 0;
  for (const Piece& piece : pieces) {
    TRY(sink(std::span(kPadding).first(piece.offset - end)));
    TRY(piece.write(sink));
    end = piece.offset + piece.bytes;
  }
  return {};
}

Address ProgramBuilder::Add(Buffer buffer) {
  buffers_.push_back(std::move(buffer));
  return {static_cast<uint32_t>(buffers_.size() - 1)};
}

uint32_t ProgramBuilder::GiveSegment(Address buffer) {
  const auto segment = static_cast<uint32_t>(program_.segment_sizes.size());
  Buffer& edge = buffers_[buffer.segment];
  edge.kind = Buffer::Kind::kEdge;
  edge.place = {segment};
  program_.segment_sizes.push_back(edge.bytes);
  return segment;
}

Status ProgramBuilder::Emit(const Instruction& instruction) {
  TRY(CheckOperation(instruction.operation));
  if (program_.instructions.size() == kMaxInstructions) {
    return Fail(EFBIG, "the model needs more than the limit of {} instructions", kMaxInstructions);
  }
  const Spans spans = SpansOf(instruction.operation);
  for (const Role role : kRoles) {
    if (spans[role] == 0) continue;
    const auto [number, offset] = instruction.operands[role];
    Buffer& buffer = buffers_[number];
    // Buffers are neighbours in their segments, so the device could not notice this.
    if (!RangeFits(offset, spans[role], buffer.bytes)) {
      return Fail(ENOTSUP, "the sizes of its operands do not agree");
    }
    if (buffer.kind == Buffer::Kind::kConstant && !std::exchange(buffer.is_counted, true)) {
      weight_bytes_ += RoundUp(buffer.bytes, kAlignment);
    }
  }
  if (weight_bytes_ > kMaxWeightBytes) {
    return Fail(EFBIG, "the model's weights exceed the limit of 2 GiB");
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
    if (output.kind == Buffer::Kind::kScratch && !output.last_use) continue;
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

Status ProgramBuilder::PlaceLasting() {
  const auto state_segment = static_cast<uint32_t>(program_.segment_sizes.size());
  uint64_t state_bytes = 0;
  for (Buffer& buffer : buffers_) {
    if (!buffer.last_use) continue;
    if (buffer.kind == Buffer::Kind::kConstant) {
      const uint64_t offset = RoundUp(program_.weights.size(), kAlignment);
      buffer.place = {kWeightSegment, static_cast<uint32_t>(offset)};
      program_.weights.pieces.push_back({offset, buffer.bytes, std::move(buffer.write)});
    } else if (buffer.kind == Buffer::Kind::kState) {
      const uint64_t offset = RoundUp(state_bytes, kAlignment);
      buffer.place = {state_segment, static_cast<uint32_t>(offset)};
      state_bytes = offset + buffer.bytes;
    }
  }
  // The device has no empty buffers.
  program_.segment_sizes[kWeightSegment] = std::max(program_.weights.size(), kAlignment);
  if (state_bytes > UINT32_MAX) return Fail(EFBIG, "the model has over 4 GiB of state");
  if (state_bytes > 0) {
    program_.state_segment = state_segment;
    program_.segment_sizes.push_back(state_bytes);
  }
  return {};
}

Status ProgramBuilder::PlaceScratch() {
  const auto segment = static_cast<uint32_t>(program_.segment_sizes.size());
  Arena arena;
  uint64_t size = 0;
  for (size_t i = 0; i < program_.instructions.size(); ++i) {
    const Instruction& instruction = program_.instructions[i];
    ForEachOperand(instruction, [&](Address operand) {
      Buffer& buffer = buffers_[operand.segment];
      if (buffer.place) return;
      const uint64_t offset = arena.Take(RoundUp(buffer.bytes, kAlignment));
      buffer.place = {segment, static_cast<uint32_t>(offset)};
      size = std::max(size, offset + buffer.bytes);
    });
    if (size > UINT32_MAX) {
      return Fail(EFBIG, "the model needs over 4 GiB of scratch memory; use a smaller input");
    }
    ForEachOperand(instruction, [&](Address operand) {
      Buffer& buffer = buffers_[operand.segment];
      if (buffer.kind != Buffer::Kind::kScratch || buffer.last_use != i) return;
      buffer.last_use.reset();
      arena.Release(buffer.place->offset, RoundUp(buffer.bytes, kAlignment));
    });
  }
  if (size > 0) program_.segment_sizes.push_back(size);
  return {};
}

Result<LinkedProgram> ProgramBuilder::Link() && {
  DropUnneeded();
  TRY(PlaceLasting());
  TRY(PlaceScratch());
  for (Instruction& instruction : program_.instructions) {
    ForEachOperand(instruction, [&](Address& operand) {
      const Address place = *buffers_[operand.segment].place;
      operand = {place.segment, place.offset + operand.offset};
    });
  }
  return std::move(program_);
}

}  // namespace trinity::model
