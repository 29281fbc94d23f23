// The options of `triv2 run` that report on the chip's time, and set bounds on it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/output_files.h"
#include "profile/timing/device_timing.h"

namespace trinity::cli {

class TimingFlags {
 public:
  // The exit status if the command succeeds, but misses a bound.
  static constexpr int kMissedStatus = 3;

  std::vector<Argument> Arguments();

  // Reads the values. If any of the options was given, it chooses the chip's clock in `settings`.
  Status Apply(SettingsFlags& settings);

  bool given() const;
  std::string report_path() const { return report_paths_.empty() ? "" : report_paths_.back(); }
  OutputFile ReportFile() const;

  // Prints the summary and writes the report. Returns 0 or kMissedStatus.
  Result<int> Report(const std::string& program, bool has_computed,
                     std::span<const profile::DeviceTiming> devices) const;

 private:
  struct LatencyBound {
    std::optional<std::string> model;  // none for all
    double milliseconds = 0;
  };

  static Result<LatencyBound> ParseLatency(const std::string& text);
  static std::vector<std::string> MissesOf(const LatencyBound& bound,
                                           std::span<const profile::DeviceTiming> devices);
  std::vector<std::string> Misses(std::span<const profile::DeviceTiming> devices) const;

  bool summary_ = false;
  // Lists, so that an empty argument is not taken for none.
  std::vector<std::string> report_paths_;
  std::vector<std::string> latency_texts_;
  std::vector<std::string> load_texts_;
  std::vector<LatencyBound> max_latencies_;
  std::optional<double> max_load_;
};

}  // namespace trinity::cli
