#include "cli/terminal_width.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace trinity::cli {

// Standard error is still the terminal when the report goes to a pager.
size_t TerminalWidth() {
  constexpr uint64_t kNarrowest = 40;
  constexpr uint64_t kWidest = 10'000;
  constexpr uint64_t kUsual = 80;
  const char* variable = getenv("COLUMNS");
  uint64_t width = ParseUnsigned(variable != nullptr ? variable : "").value_or(0);
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (width == 0 && ioctl(fd, TIOCGWINSZ, &size) == 0) width = size.ws_col;
  }
  return width == 0 ? kUsual : std::clamp(width, kNarrowest, kWidest);
}

}  // namespace trinity::cli
