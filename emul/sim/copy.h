// The fast kernels that only move bytes, and so need no vector instructions of their own.
#pragma once

#include "emul/sim/kernels.h"

namespace trinity::sim {

// memmove, without a call for the few bytes of one pixel.
inline void CopyBytes(uint8_t* target, const uint8_t* source, size_t count) {
  const auto both_ends = [&]<class Piece>(Piece head, Piece tail) {
    std::memcpy(&head, source, sizeof head);
    std::memcpy(&tail, source + count - sizeof tail, sizeof tail);
    std::memcpy(target, &head, sizeof head);
    std::memcpy(target + count - sizeof tail, &tail, sizeof tail);
  };
  using Sixteen = std::array<uint64_t, 2>;
  using ThirtyTwo = std::array<uint64_t, 4>;
  if (count == 1) {
    *target = *source;
  } else if (count == 0 || count > 64) {
    std::memmove(target, source, count);
  } else if (count < 4) {
    both_ends(uint16_t{}, uint16_t{});
  } else if (count < 8) {
    both_ends(uint32_t{}, uint32_t{});
  } else if (count < 16) {
    both_ends(uint64_t{}, uint64_t{});
  } else if (count <= 32) {
    both_ends(Sixteen{}, Sixteen{});
  } else {
    both_ends(ThirtyTwo{}, ThirtyTwo{});
  }
}

void RunCopy(const model::Copy& op, const Operands& at);
void RunNearestResize(const model::Resize& op, const Operands& at, ThreadPool& pool);

}  // namespace trinity::sim
