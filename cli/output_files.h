// An option that is mistaken for a flag takes the next word as its file, and that is usually the
// user's program, model or input.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::cli {

struct OutputFile {
  std::string path;            // empty if the option was not given
  std::string_view signature;  // what such a file starts with, unless it is text
};

// Fails if an output is also an input or another output, or is there already as a program or as
// binary data of another kind.
Status CheckOutputFiles(std::span<const OutputFile> outputs, std::vector<std::string> inputs);

}  // namespace trinity::cli
