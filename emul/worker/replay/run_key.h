// What a run is known by: all that decides its outputs and its profile, and nothing else.
#pragma once

#include "emul/worker/backend.h"
#include "emul/worker/replay/digest.h"
#include "model/tvn.h"

namespace trinity::emul {

// The parts of a run's segments that its model's header names. The rest is scratch or padding.
struct Operands {
  struct Tensor {
    model::TensorInfo info;
    MutableByteView bytes;
  };

  ByteView weights;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  MutableByteView state;  // empty if the model has none
};

// Fails with EINVAL if the run has no header, or segments that are too small for it, and with
// ENOTSUP if the key has no room for its state.
Result<Operands> FindOperands(const MappedRun& run);

// Recordings store these bytes and are named after their digest, so neither the members nor the
// way they are worked out may change.
struct RunKey {
  uint32_t tops = 0;
  uint32_t num_inputs = 0;
  Digest program{};
  Digest weights{};
  Digest tensors{};                 // the places and shapes of the inputs and outputs
  std::array<Digest, 16> inputs{};  // and after the last of them the state, if there is any

  bool operator==(const RunKey&) const = default;
};

// Must come before the run, which may overwrite its inputs and its state.
RunKey KeyOf(ByteView program, const Operands& operands, uint32_t tops);

}  // namespace trinity::emul
