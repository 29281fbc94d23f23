// Finds the concatenations and splits that need no copy.
//
// The parts of a concatenation can be written straight to their places in the whole, and the parts
// of a split can be read from where they lie. Such a tensor is only a name for bytes of others, so
// an instruction that reads it reads those.
#pragma once

#include "emul/sim/timing/dataflow.h"

namespace trinity::sim {

struct Placement {
  struct Access {
    uint32_t tensor;
    uint64_t bytes;
    model::Role role;
  };

  // For each step: what it reads, with each tensor once, and then what it writes. A step that has
  // become a placement has no accesses.
  std::vector<std::vector<Access>> accesses;
  // For each tensor: the bytes that are its own, and how many of them are results of the model.
  std::vector<uint64_t> own_bytes;
  std::vector<uint64_t> result_bytes;
};

Placement PlaceParts(const Dataflow& flow);

}  // namespace trinity::sim
