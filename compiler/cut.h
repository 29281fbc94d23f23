// Where to end a model so that some of its layers are left to the application.
#pragma once

#include <set>

#include "compiler/graph.h"

namespace trinity::model {

// The names for CompileOptions::outputs that leave out `layers` and all that depends on them, and
// lose nothing that those need. Empty if no work would remain, or if there would be too many
// outputs.
std::vector<std::string> OutputsBefore(const Graph& graph, const std::set<uint32_t>& layers);

}  // namespace trinity::model
