// Reads the model and the inputs that a command line names, and prints their warnings.
#pragma once

#include "cli/model_flags.h"
#include "toolkit/input_file.h"

namespace trinity::cli {

// Reads a .tvn file, or compiles a .tflite one. The flags and `keep_layers` need the latter. This
// also prints why the compiler refuses a model.
Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  bool keep_layers = false);

// Reads one file for each input of the model.
Result<std::vector<toolkit::Input>> ReadInputs(
    const npubin_meta& meta, std::span<const std::string> paths,
    const std::optional<toolkit::PixelRange>& range = std::nullopt);

}  // namespace trinity::cli
