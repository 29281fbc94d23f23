// Puts the compiler's errors and warnings into the words of one tool.
#pragma once

#include <string>

#include "compiler/diagnostic.h"

namespace trinity::toolkit {

// How a tool's users write the remedy's setting and its values, such as `--outputs a,b`.
using Spelling = std::string (*)(const model::Remedy& remedy);

// The results are safe to print. They may have several lines, of which the last has no line end.
std::string Worded(const model::Diagnostic& diagnostic, Spelling spelling);
std::string Worded(const model::CompileError& error, Spelling spelling);

}  // namespace trinity::toolkit
