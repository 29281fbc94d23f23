// Collects instructions whose operands are in buffers, and then gives the buffers their places.
// Until then the `segment` of an Address is a buffer's number.
#pragma once

#include <optional>
#include <vector>

#include "base/byte_stream.h"
#include "model/instruction.h"

namespace trinity::model {

inline constexpr uint32_t kWeightSegment = 0;

// The weights are as large as the source model, so they are never held whole.
struct Weights {
  struct Piece {
    uint64_t offset;
    uint64_t bytes;
    ByteSource write;
  };
  std::vector<Piece> pieces;  // in order

  uint64_t size() const { return pieces.empty() ? 0 : pieces.back().offset + pieces.back().bytes; }
  Status Write(const ByteSink& sink) const;
};

struct LinkedProgram {
  std::vector<Instruction> instructions;
  std::vector<std::optional<uint32_t>> layers;  // where each instruction came from
  Weights weights;
  std::vector<uint32_t> segment_sizes;
  std::optional<uint32_t> state_segment;
};

// The errors of the limits on a whole model are EFBIG.
class ProgramBuilder {
 public:
  // Scratch memory, unless it is given a segment.
  Address NewBuffer(uint64_t bytes) { return Add({Buffer::Kind::kScratch, bytes}); }
  Address NewState(uint64_t bytes) { return Add({Buffer::Kind::kState, bytes}); }
  // `write` must give exactly `bytes`. A constant that no instruction reads takes no room.
  Address NewConstant(uint64_t bytes, ByteSource write) {
    return Add({Buffer::Kind::kConstant, bytes, std::move(write)});
  }

  bool IsScratch(Address buffer) const {
    return buffers_[buffer.segment].kind == Buffer::Kind::kScratch;
  }
  // Makes a scratch buffer an input or output of the model, and returns its segment.
  uint32_t GiveSegment(Address buffer);

  // The operator of the source model that further instructions belong to.
  void SetLayer(std::optional<uint32_t> layer) { layer_ = layer; }
  Status Emit(const Instruction& instruction);
  const std::vector<Instruction>& instructions() const { return program_.instructions; }

  // Drops instructions that neither an output nor the state depends on. The state gets a segment.
  // Scratch buffers whose lives do not overlap share memory, in the last segment.
  Result<LinkedProgram> Link() &&;

 private:
  struct Buffer {
    enum class Kind : uint8_t { kScratch, kConstant, kState, kEdge };
    Kind kind;
    uint64_t bytes;
    ByteSource write;
    bool is_counted = false;  // towards the limit on weights
    std::optional<Address> place;
    std::optional<size_t> last_use;
  };

  Address Add(Buffer buffer);
  void DropUnneeded();
  Status PlaceLasting();
  Status PlaceScratch();

  std::vector<Buffer> buffers_;
  uint64_t weight_bytes_ = 0;
  LinkedProgram program_{.segment_sizes = {0}};
  std::optional<uint32_t> layer_;
};

}  // namespace trinity::model
