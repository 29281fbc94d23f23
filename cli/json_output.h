// What every `--json` flag prints.
#pragma once

#include <fmt/format.h>

#include "toolkit/json_text.h"

namespace trinity::cli {

// The "version" of an output. Members may be added under it, but never changed.
inline constexpr int kJsonVersion = 1;

using toolkit::Json;
using toolkit::JsonText;

inline void PrintJson(const Json& value) { fmt::print("{}", JsonText(value)); }

}  // namespace trinity::cli
