#include "toolkit/accuracy/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace trinity::toolkit {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_terminal_) fputs(kWipeLine, stderr);
}

void ProgressBar::Show(std::string_view stage, size_t done, size_t total) {
  // The whole line has 39 columns.
  constexpr size_t kCells = 15;
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  const std::string line =
      fmt::format("{}{:<16} [{:<{}}] {:>3}%", kWipeLine, stage,
                  std::string(kCells * done / total, '#'), kCells, 100 * done / total);
  fputs(line.c_str(), stderr);
}

}  // namespace trinity::toolkit
