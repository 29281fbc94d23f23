#include "cli/timing_flags.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/terminal_width.h"
#include "profile/report/timing_formats.h"

namespace trinity::cli {
namespace {

using profile::DeviceTiming;
using profile::ModelTiming;

constexpr OutputKind kTimingJsonOutput{"{\n  \"version\": ", "\"late_calls\": "};
constexpr OutputKind kTimingPageOutput{"<!DOCTYPE html>", "<title>TRIV2 timing</title>"};

bool NamesPage(const std::string& path) { return Lowercase(path).ends_with(".html"); }

std::optional<double> ParsePositive(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number) || number <= 0) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

std::vector<Argument> TimingFlags::Arguments() {
  return {
      {"--timing", &summary_,
       "Keep the chip's time, and end with its load and each model's latency"},
      {"--timing-report", &report_paths_,
       "The same, and write that as JSON, or as a page with a timeline if FILE ends in .html",
       "FILE"},
      {"--max-latency", &latency_texts_,
       "As --timing, and exit with 3 if a request takes longer or times out; repeatable",
       "[MODEL=]MS"},
      {"--max-load", &load_texts_,
       "As --timing, and exit with 3 if a chip's load is above this share, such as 0.8", "SHARE"},
  };
}

bool TimingFlags::given() const {
  return summary_ || !report_paths_.empty() || !latency_texts_.empty() || !load_texts_.empty();
}

OutputFile TimingFlags::ReportFile() const {
  return {report_path(), NamesPage(report_path()) ? kTimingPageOutput : kTimingJsonOutput};
}

Result<TimingFlags::LatencyBound> TimingFlags::ParseLatency(const std::string& text) {
  LatencyBound bound;
  std::string_view number = text;
  if (const size_t equals = text.rfind('='); equals != std::string::npos) {
    bound.model = text.substr(0, equals);
    number.remove_prefix(equals + 1);
  }
  const std::optional<double> milliseconds = ParsePositive(number);
  if (!milliseconds) {
    return Fail(EINVAL, "--max-latency takes milliseconds, as in 33.3 or detector=10, not \"{}\"",
                text);
  }
  bound.milliseconds = *milliseconds;
  return bound;
}

Status TimingFlags::Apply(SettingsFlags& settings) {
  if (!report_paths_.empty() && report_path().empty()) {
    return Fail(EINVAL, "--timing-report needs a file");
  }
  for (const std::string& text : latency_texts_) max_latencies_.push_back(TRY(ParseLatency(text)));
  for (const std::string& text : load_texts_) {
    max_load_ = ParsePositive(text);
    if (!max_load_ || *max_load_ > 1) {
      return Fail(EINVAL, "--max-load takes a share above 0 and up to 1, such as 0.8, not \"{}\"",
                  text);
    }
  }
  if (given()) settings.assignments.emplace_back("device.clock=device");
  return {};
}

std::vector<std::string> TimingFlags::MissesOf(const LatencyBound& bound,
                                               std::span<const DeviceTiming> devices) {
  std::vector<std::string> misses;
  bool was_measured = false;
  for (const DeviceTiming& device : devices) {
    for (const ModelTiming& model : device.models) {
      if (!model.latency || bound.model.value_or(model.given_name) != model.given_name) continue;
      was_measured = true;
      if (model.timeouts > 0) {
        misses.push_back(fmt::format("{} of the requests of {} timed out, which misses any bound",
                                     model.timeouts, model.name));
      } else if (model.latency->max >
                 std::chrono::duration<double, std::milli>(bound.milliseconds)) {
        misses.push_back(fmt::format("a request of {} took {} ms, over the bound of {} ms",
                                     model.name, profile::MillisecondsText(model.latency->max),
                                     bound.milliseconds));
      }
    }
  }
  if (!was_measured) {
    misses.push_back(fmt::format("--max-latency has nothing to judge: no request{} finished",
                                 bound.model ? fmt::format(" of \"{}\"", *bound.model) : ""));
  }
  return misses;
}

std::vector<std::string> TimingFlags::Misses(std::span<const DeviceTiming> devices) const {
  std::vector<std::string> misses;
  for (const LatencyBound& bound : max_latencies_) {
    std::ranges::move(MissesOf(bound, devices), std::back_inserter(misses));
  }
  if (!max_load_) return misses;
  for (size_t index = 0; index < devices.size(); ++index) {
    if (devices[index].Load() <= *max_load_) continue;
    misses.push_back(fmt::format("the load of device {} was {:.4g}, over the bound of {}", index,
                                 devices[index].Load(), *max_load_));
  }
  if (std::ranges::all_of(devices, [](const auto& device) { return device.Load() == 0; })) {
    misses.emplace_back("--max-load has nothing to judge: no request ran");
  }
  return misses;
}

Result<int> TimingFlags::Report(const std::string& program, bool has_computed,
                                std::span<const DeviceTiming> devices) const {
  const profile::TimingReport report{program, devices, has_computed};
  // Standard output belongs to the command. If nobody reads this, the status still counts.
  std::ignore = WriteAll(STDERR_FILENO, TextBytes('\n' + TimingText(report, TerminalWidth())));
  if (const std::string path = report_path(); !path.empty()) {
    TRY(ReplaceFile(path, TextBytes(NamesPage(path) ? TimingHtml(report) : TimingJson(report))));
  }
  const std::vector<std::string> misses = Misses(devices);
  for (const std::string& miss : misses) Say(miss);
  return misses.empty() ? 0 : kMissedStatus;
}

}  // namespace trinity::cli
