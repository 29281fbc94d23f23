// --pixel-range, for the subcommands that read pictures.
#pragma once

#include "cli/command.h"
#include "toolkit/pixel_range.h"

namespace trinity::cli {

struct PixelRangeFlag {
  Argument Declaration();
  // The range is empty if the flag was not given.
  Result<toolkit::PixelRange> Parse() const;

  std::vector<std::string> lists;
};

// Names the flag, if that is what the error calls for.
Failure AskingForPixelRange(const Error& error);

}  // namespace trinity::cli
