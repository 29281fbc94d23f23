// Layers that run here, but have no counterpart among the chip's published opcodes.
#pragma once

#include <cstdint>

#include "model/tvn.h"

namespace trinity::sim {

// The MACs that remain without those layers and all that depends on them. Fails as DecodeProgram
// does.
Result<uint64_t> MacsBeforeMissingLayers(const model::Tvn& tvn);

}  // namespace trinity::sim
