// A model in which some layers have 16 bits. Such a layer converts what it reads, and what it
// writes is converted back for any reader that has 8 bits. So a tensor gains only if the layer that
// writes it and all that read it change.
#pragma once

#include <set>

#include "compiler/graph.h"
#include "profile/machine.h"

namespace trinity::toolkit {

using LayerSet = std::set<uint32_t>;

// Adds the layers that have to change for this tensor to keep 16 bits on its way to its readers.
void AddLayersAround(const model::Graph& graph, int32_t tensor, LayerSet& layers);

// For each tensor, whether it then has 16 bits throughout. The model's edges keep their types.
std::vector<bool> WideTensors(const model::Graph& graph, const LayerSet& layers);

// The timing model's estimate. Fails if one of the layers has no form for 16 bits.
Result<int64_t> CyclesWith(const model::Graph& graph, const LayerSet& layers,
                           const profile::Machine& machine);

}  // namespace trinity::toolkit
