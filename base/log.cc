#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <syslog.h>

#include <array>
#include <atomic>
#include <mutex>

#include "base/text.h"

namespace trinity::log {
namespace {

constexpr std::array<std::string_view, 5> kLevelNames{"off", "error", "warning", "info", "trace"};
constexpr size_t kMaxFileBytes = size_t{16} << 20;
constexpr size_t kOldFilesKept = 3;

spdlog::logger MakeLogger(const std::string& program, spdlog::sink_ptr sink, const char* pattern) {
  spdlog::logger logger(program, std::move(sink));
  logger.set_pattern(pattern);
  logger.set_level(spdlog::level::trace);
  logger.flush_on(spdlog::level::trace);
  return logger;
}

spdlog::logger TerminalLogger(const std::string& program) {
  return MakeLogger(program, std::make_shared<spdlog::sinks::stderr_sink_st>(), "%n: %l: %v");
}

struct Destination {
  std::mutex mutex;
  bool is_journal = false;
  spdlog::logger logger = TerminalLogger(program_invocation_short_name);
};

// Never destroyed: an application's threads may still log through libnpu-engine while it exits.
Destination& TheDestination() {
  static auto* const destination = new Destination;
  return *destination;
}

std::atomic<Level> threshold = Level::kError;

// The variable is inherited, so it counts only if it describes our own standard error.
bool StandardErrorIsJournal() {
  const char* stream = getenv("JOURNAL_STREAM");
  struct stat info{};
  return stream != nullptr && fstat(STDERR_FILENO, &info) == 0 &&
         stream == fmt::format("{}:{}", info.st_dev, info.st_ino);
}

Result<spdlog::logger> ChooseLogger(const std::string& program, const std::string& directory) {
  if (directory.empty()) {
    if (!StandardErrorIsJournal()) return TerminalLogger(program);
    return MakeLogger(program, std::make_shared<spdlog::sinks::stderr_sink_st>(), "%v");
  }
  try {
    auto sink = std::make_shared<spdlog::sinks::rotating_file_sink_st>(
        fmt::format("{}/{}.log", directory, program), kMaxFileBytes, kOldFilesKept);
    return MakeLogger(program, std::move(sink), "%Y-%m-%d %T.%f [%P] %l: %v");
  } catch (const spdlog::spdlog_ex& error) {
    return Fail(EINVAL, "debug.log_dir: {}", error.what());
  }
}

}  // namespace

Result<Level> ParseLevel(std::string_view text) {
  const size_t named = std::ranges::find(kLevelNames, Lowercase(text)) - kLevelNames.begin();
  const size_t index = ParseUnsigned(text).value_or(named);
  if (index < kLevelNames.size()) return static_cast<Level>(index);
  return Fail(EINVAL, "off, error, warning, info or trace, or 0 to 4");
}

std::string_view LevelName(Level level) { return kLevelNames[static_cast<size_t>(level)]; }

Status Open(const std::string& program, Level level, const std::string& directory) {
  threshold = level;
  spdlog::logger logger = TRY(ChooseLogger(program, directory));
  const std::scoped_lock lock(TheDestination().mutex);
  TheDestination().logger = std::move(logger);
  TheDestination().is_journal = directory.empty() && StandardErrorIsJournal();
  return {};
}

bool Enabled(Level level) { return level != Level::kOff && level <= threshold; }

void Write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!Enabled(level)) return;
  constexpr std::array kLevels{spdlog::level::off, spdlog::level::err, spdlog::level::warn,
                               spdlog::level::info, spdlog::level::trace};
  constexpr std::array kPriorities{LOG_DEBUG, LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
  std::string line = Printable(fmt::vformat(format, args));
  const std::scoped_lock lock(TheDestination().mutex);
  // The journal takes a line's priority from such a prefix.
  if (TheDestination().is_journal) {
    line.insert(0, fmt::format("<{}>", kPriorities[static_cast<size_t>(level)]));
  }
  TheDestination().logger.log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace trinity::log
