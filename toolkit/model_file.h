// A model's file, which is compiled already or is still a source model.
#pragma once

#include <string>

#include "compiler/compiler.h"

namespace trinity::toolkit {

// Whether the file is for the compiler. One that is neither a source model nor a .tvn file counts
// as what its name says, so that the complaint about it suits that.
bool NeedsCompiling(const std::string& path, ByteView file);

// Compiles a source model under its file's name, or checks a .tvn file. For the latter, the options
// may not choose a part of the model. Errors do not name the path.
model::CompileResult<model::Compiled> ToTvn(const std::string& path, Bytes file,
                                            model::CompileOptions options);

}  // namespace trinity::toolkit
