// Collects instructions whose operands are in buffers, and then gives the buffers their places.
// Until then the `segment` of an Address is a buffer's number.
#pragma once

#include <optional>
#include <vector>

#include "model/instruction.h"

namespace trinity::model {

inline constexpr uint32_t kWeightSegment = 0;

struct LinkedProgram {
  std::vector<Instruction> instructions;
  std::vector<std::optional<uint32_t>> layers;  // where each instruction came from
  Bytes weights;
  std::vector<uint32_t> segment_sizes;
};

class ProgramBuilder {
 public:
  // Scratch memory, unless it is given a segment.
  Address NewBuffer(uint64_t bytes);
  Result<Address> NewConstant(ByteView bytes);
  // Fails if constants of this many more bytes would pass the limit.
  Status CheckRoomForConstant(uint64_t bytes) const;

  bool IsScratch(Address buffer) const { return !buffers_[buffer.segment].place; }
  // Makes a scratch buffer an input or output of the model, and returns its segment.
  uint32_t GiveSegment(Address buffer);

  // The operator of the source model that further instructions belong to.
  void SetLayer(std::optional<uint32_t> layer) { layer_ = layer; }
  Status Emit(const Instruction& instruction);

  // Drops instructions that no output depends on. Scratch buffers whose lives do not overlap share
  // memory, in the last segment.
  Result<LinkedProgram> Link() &&;

 private:
  struct Buffer {
    uint64_t bytes;
    std::optional<Address> place;
    std::optional<size_t> last_use;
  };

  void DropUnneeded();
  Status PlaceScratch();

  std::vector<Buffer> buffers_;
  LinkedProgram program_{.segment_sizes = {0}};
  std::optional<uint32_t> layer_;
};

}  // namespace trinity::model
