// What one instruction asks of the hardware, for the timing model and for listings.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace trinity::model {

enum class WorkKind : uint8_t {
  kConvolution,  // also grouped and transposed ones
  kDepthwise,
  kMatrix,  // fully connected: `input` is 1 x 1 x rows x depth
  kPooling,
  kReduction,  // sum, mean, maximum or arg-max along an axis
  kElementwise,
  kSoftmax,
  kResize,
  kDataMovement,
};

// The neural accelerator or the signal processor.
enum class Unit : uint8_t { kNna, kDsp };

struct Shape {
  uint32_t batch = 1;
  uint32_t height = 1;
  uint32_t width = 1;
  uint32_t channels = 1;

  uint64_t elements() const { return uint64_t{batch} * height * width * channels; }
  bool operator==(const Shape&) const = default;
};

// An operand in memory. One that is absent has no bytes.
struct Extent {
  uint32_t segment = 0;
  uint32_t offset = 0;
  uint64_t bytes = 0;      // read or written
  uint64_t gap_bytes = 0;  // passed over between those
};

// Every shape has from 1 to 2^31 elements, and `macs` is at most 2^48.
struct Workload {
  std::string_view name;  // the driver's name for `opcode`, such as CONV_I8; a literal
  uint32_t opcode = 0;
  WorkKind kind = WorkKind::kDataMovement;
  Unit unit = Unit::kDsp;
  Shape input_shape;
  Shape output_shape;
  uint32_t window_height = 1;
  uint32_t window_width = 1;
  uint32_t stride_height = 1;
  uint32_t stride_width = 1;
  uint64_t macs = 0;    // of convolutions and matrices, padding included; otherwise 0
  uint32_t passes = 1;  // over the same work, because the units take one byte of a number at a time
  std::array<Extent, 2> inputs;
  Extent weights;  // also biases, multipliers and tables
  Extent output;
  bool joins_or_splits = false;  // it is a concatenation or a slice, and keeps its bytes in order
};

}  // namespace trinity::model
