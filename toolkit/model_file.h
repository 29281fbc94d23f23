// A model's file, which is compiled already or is still a source model.
#pragma once

#include <string>

#include "compiler/compiler.h"
#include "toolkit/input_file.h"

namespace trinity::toolkit {

// What a source model is called unless the user says: its file's stem. Many files are just called
// "model", and those take their folder's name.
std::string DefaultName(const std::string& path);

// Whether the file is for the compiler. One that is neither a source model nor a .tvn file counts
// as what its name says, so that the complaint about it suits that.
bool NeedsCompiling(const std::string& path, ByteView file);

// A shape for each of the graph's inputs, with the sizes that it leaves open taken from its file.
// There are none if the files do not settle them.
Result<std::vector<model::Dims>> ShapesFromFiles(const model::Graph& graph,
                                                 std::span<const InputFile> files);

// Compiles a source model under `options.name` or its default, or checks a .tvn file. For the
// latter, the options may not choose a part of the model. Without input shapes among the options,
// any `inputs` settle open sizes. Errors do not name the model's path.
model::CompileResult<model::Compiled> ToTvn(const std::string& path, Bytes file,
                                            model::CompileOptions options,
                                            std::span<const InputFile> inputs = {});

}  // namespace trinity::toolkit
