#include "cli/pixel_range_flag.h"

#include <fmt/ranges.h>

#include <cmath>
#include <cstdlib>

namespace trinity::cli {

Argument PixelRangeFlag::Declaration() {
  return {"--pixel-range", &lists,
          "The real values of black and white, such as -1,1; or such a pair for each channel",
          "A,B"};
}

Result<toolkit::PixelRange> PixelRangeFlag::Parse() const {
  const std::string text = fmt::format("{}", fmt::join(lists, ","));
  const Failure wrong = Fail(
      EINVAL,
      "--pixel-range is \"{}\", but must be two numbers, such as -1,1, or two for each channel",
      text);
  std::vector<double> numbers;
  for (const char* next = text.c_str(); *next != '\0';) {
    char* end = nullptr;
    numbers.push_back(std::strtod(next, &end));
    const bool goes_on = *end == ',' && end[1] != '\0';
    if (end == next || (*end != '\0' && !goes_on) || !std::isfinite(numbers.back())) return wrong;
    next = goes_on ? end + 1 : end;
  }
  if (numbers.size() % 2 != 0) return wrong;
  toolkit::PixelRange range;
  for (size_t i = 0; i < numbers.size(); i += 2) range.push_back({numbers[i], numbers[i + 1]});
  return range;
}

Failure AskingForPixelRange(const Error& error) {
  if (error.code != toolkit::kNeedsPixelRange) return Failure(error);
  return Fail(EINVAL, "{}; give the range that it was trained on, as in --pixel-range -1,1",
              error.reason);
}

}  // namespace trinity::cli
