// Where to end a model so that some of its layers are left to the application.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/compiler.h"

namespace trinity::model {

// Leaves out some layers and all that depends on them, and loses nothing that those need.
struct Cut {
  // For CompileOptions::outputs. Empty if no work would remain, or if there would be too many.
  std::vector<std::string> outputs;
  KeptMacs macs;
};

Cut CutBefore(const Graph& graph, const std::set<uint32_t>& layers);

// Ends `message` with the way to leave its layers to the CPU. That is the cut's outputs, unless
// they would keep less than half of the MACs; then it is `triv2 split`.
void AdviseOnCut(Cut cut, Diagnostic& message);

}  // namespace trinity::model
