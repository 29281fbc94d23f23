// Reads the model and the inputs that a command line names, and prints their warnings.
#pragma once

#include "cli/model_flags.h"
#include "toolkit/input_file.h"

namespace trinity::cli {

// Reads a .tvn file, or compiles a source model, whose open sizes any `inputs` then settle. The
// flags and `keep_layers` need a source model. This also prints why the compiler refuses one.
Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  std::span<const toolkit::InputFile> inputs = {},
                                  bool keep_layers = false);

// The error to return for the compiler's. A refusal has several lines, which this prints.
Failure FailToCompile(const std::string& path, const model::CompileError& error);

Result<std::vector<toolkit::InputFile>> ReadInputFiles(std::span<const std::string> paths);

// Takes one file for each input of the model. `range` may be empty.
Result<std::vector<toolkit::Input>> DecodeInputs(std::span<const toolkit::ModelEdge> edges,
                                                 std::vector<toolkit::InputFile> files,
                                                 const toolkit::PixelRange& range);

}  // namespace trinity::cli
