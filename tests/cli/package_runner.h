// Runs the parts of an nnpackage in turn, as onert does, and holds each joint to onert's rules.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace trinity::test {

struct PackageRun {
  std::vector<Bytes> outputs;                // none if a custom operator that we lack ended the run
  std::map<std::string, Bytes> cpu_tensors;  // by name
};

// The CPU's operators run one by one on the simulator, apart from float CONV_2D, float
// FULLY_CONNECTED and SCATTER_ND, which are computed here.
PackageRun RunPackage(const std::string& folder, const std::vector<Bytes>& inputs);

}  // namespace trinity::test
