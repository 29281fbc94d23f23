// The process's log. It goes to standard error until Open says otherwise. Safe on any thread.
#pragma once

#include <string>

#include "base/result.h"

namespace trinity::log {

// The numbers are those of debug.log_level.
enum class Level { kOff, kError, kWarning, kInfo, kTrace };

// By name or number. The error says what the text must be.
Result<Level> ParseLevel(std::string_view text);
std::string_view LevelName(Level level);

// Sends the log to `<directory>/<program>.log`; with no directory, to the journal if systemd has
// connected standard error to it, or else to standard error.
Status Open(const std::string& program, Level level, const std::string& directory);

bool Enabled(Level level);

// Control characters are escaped, so a message is always one line.
void Write(Level level, fmt::string_view format, fmt::format_args args);

template <class... Args>
void At(Level level, fmt::format_string<const Args&...> format, const Args&... args) {
  Write(level, format, fmt::make_format_args(args...));
}

template <class... Args>
void Error(fmt::format_string<const Args&...> format, const Args&... args) {
  At(Level::kError, format, args...);
}

template <class... Args>
void Warning(fmt::format_string<const Args&...> format, const Args&... args) {
  At(Level::kWarning, format, args...);
}

template <class... Args>
void Info(fmt::format_string<const Args&...> format, const Args&... args) {
  At(Level::kInfo, format, args...);
}

}  // namespace trinity::log
