// Which bytes of its segments a model uses. Finding that out means reading a user's program, so a
// worker does it, and the device uses the answer only for that user's own findings.
#pragma once

#include <misc/trinity.h>

#include <algorithm>
#include <array>
#include <span>

namespace trinity::emul {

struct Survey {
  struct Extent {
    uint32_t segment;
    uint16_t is_written;
    uint16_t is_input;
    uint64_t offset;
    uint64_t size;
    char label[72];  // such as "input 0 (1x48x48x3 int8)"
  };

  char model_name[64];  // empty without a header
  uint32_t count;
  // One for each segment, and one for each tensor that a header can name.
  std::array<Extent, TRIV2_MAX_SEGMENTS + 64> room;

  std::span<const Extent> extents() const {
    return std::span(room).first(std::min<size_t>(count, room.size()));
  }
};

}  // namespace trinity::emul
