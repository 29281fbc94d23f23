// An nnpackage, as onert loads it: a folder of models, and a manifest that connects them.
#pragma once

#include <string>
#include <vector>

#include "compiler/split/package.h"

namespace trinity::cli {

bool IsNnpackage(const std::string& folder);

struct PackagedModel {
  std::string path;
  bool on_npu;
};

// In the order in which they run. Errors name the manifest.
Result<std::vector<PackagedModel>> ModelsOfNnpackage(const std::string& folder);

// The paths of the models that run on the NPU, of which there must be one. It tells the user of the
// others.
Result<std::vector<std::string>> NpuPartsOf(const std::string& folder);

// "part0.tflite", "part1.tvn", and so on.
std::string FileNameOf(const model::Package& package, size_t part);

// Creates the folder. It replaces a package that it wrote before, unless `source` is in that. If
// any other file is in the way it fails with EEXIST, and has changed nothing.
Status WriteNnpackage(const std::string& folder, const model::Package& package,
                      const std::string& source);

}  // namespace trinity::cli
