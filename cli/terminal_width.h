#pragma once

#include <cstddef>

namespace trinity::cli {

// How many columns a report may fill: COLUMNS, or else the terminal's, or else 80.
size_t TerminalWidth();

}  // namespace trinity::cli
