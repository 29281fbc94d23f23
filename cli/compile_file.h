// The work of `triv2 compile`, which ONE's drivers share.
#pragma once

#include <string>

#include "compiler/compiler.h"

namespace trinity::cli {

using Translator = model::CompileResult<model::Translation> (*)(
    const model::Graph& graph, const model::CompileOptions& options);

// Fails if writing a .tvn file there would destroy the source, or a file of another kind.
Status CheckTarget(const std::string& source, const std::string& target);

// Prints what the compiler has to say, and returns the exit status. The name may be left empty.
Result<int> CompileFile(const std::string& source, const std::string& target,
                        model::CompileOptions options, Translator translate);

}  // namespace trinity::cli
