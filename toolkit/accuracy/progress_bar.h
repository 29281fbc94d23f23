#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

namespace trinity::toolkit {

// One line on standard error, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(std::string_view stage, size_t done, size_t total);

 private:
  bool is_terminal_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace trinity::toolkit
