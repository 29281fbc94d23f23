// An option that is mistaken for a flag takes the next word as its file, and that is usually the
// user's program, model or input. So an output replaces only an earlier output of its own kind.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace trinity::cli {

// How to know a file of one kind: by how it starts, and by more text that follows soon.
struct OutputKind {
  std::string_view start;
  std::string_view mark;
};

inline constexpr OutputKind kTraceOutput{R"({"displayTimeUnit":"ns","traceEvents":[)"};
inline constexpr OutputKind kFindingsOutput{"{\n  \"version\": ", "\n  \"findings\": ["};
inline constexpr OutputKind kSarifOutput{"{\n  \"$schema\": ", R"("name": "triv2")"};

struct OutputFile {
  std::string path;  // empty if the option was not given
  OutputKind kind;   // without one, only an empty file is replaced
};

// Fails if an output is also an input or another output, or if it is there already and is neither
// empty nor of its kind.
Status CheckOutputFiles(std::span<const OutputFile> outputs, std::vector<std::string> inputs);

}  // namespace trinity::cli
