#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/device_numbers.h"
#include "cli/nnpackage.h"
#include "cli/output_files.h"
#include "cli/profile_sources.h"
#include "cli/terminal_width.h"
#include "profile/rec_file.h"
#include "profile/report/formats.h"
#include "profile/report/text_table.h"
#include "profile/trace/trace_file.h"

namespace trinity::cli {
namespace {

using profile::Level;
using profile::Profile;
using profile::Report;

constexpr int kOverBudgetStatus = 3;
constexpr OutputKind kProfilePage{"<!DOCTYPE html>", "<title>TRIV2 profile</title>"};
constexpr std::array kLevels{Level::kLayer, Level::kInstruction, Level::kOperation};

// In estimated time, or a nanosecond to the cycle without a machine. Devices start together, and
// the requests of each follow one another.
Status WriteTrace(const std::string& path, std::span<const Profile> profiles) {
  constexpr double kMaxNs = 1e18;
  profile::TraceFile trace = TRY(profile::TraceFile::Create(path));
  std::map<uint32_t, int64_t> free_at;
  for (const Profile& each : profiles) {
    const double cycles_per_ns = each.machine ? each.machine->clock_mhz / 1e3 : 1;
    const double length = static_cast<double>(each.total_cycles) / cycles_per_ns;
    int64_t& end = free_at[each.device];
    if (static_cast<double>(end) + length > kMaxNs) return Fail(EINVAL, "too long for a trace");
    const int64_t start = std::exchange(end, end + static_cast<int64_t>(length));
    trace.AddRecords(each, {start, end});
  }
  return trace.Close();
}

class ProfileCommand : public Command {
 public:
  std::vector<Argument> Arguments() override {
    Argument by{"--by", &by_, "What a row stands for (default: layer)"};
    for (const Level level : kLevels) by.choices.emplace_back(LevelName(level));
    return model_flags_.After(
        {{"SOURCE", &sources_,
          "A model and any inputs; several models; an nnpackage; or .rec files and request ids", "",
          true},
         by,
         {"--csv", &csv_, "Print the rows as CSV"},
         {"--json", &json_, "Print JSON"},
         {"--compare", &compare_, "Print the change from the first profile to the second"},
         {"--html", &html_path_, "Also write a page with a timeline and a roofline plot", "FILE"},
         {"--trace", &trace_path_, "Also write a timeline for Perfetto", "FILE"},
         {"--save", &save_paths_, "Also write the .rec file; give one for each profile", "FILE"},
         {"--max-cycles", &max_cycles_, "Exit with status 3 if a request takes more", "N"},
         {"-d,--device", &devices_, "Run the model on this device (default 0); repeatable", "N"},
         ConfigArgument(settings_),
         SetArgument(settings_)});
  }

  Result<int> Run() override {
    std::vector<uint32_t> devices = TRY(ParseDeviceNumbers(devices_));
    if (devices.empty()) devices = {0};
    const bool is_package = std::ranges::any_of(sources_, IsNnpackage);
    if (is_package) {
      if (sources_.size() > 1 || compare_) {
        return Fail(EINVAL,
                    "a package must come alone, and cannot be compared; name its .tvn files");
      }
      sources_ = TRY(NpuPartsOf(sources_.front()));
    }
    const std::span models = ModelsAmong(sources_);
    TRY(CheckOptions(models.empty() ? sources_.size() : models.size() * devices.size()));
    const std::vector<Profile> profiles =
        TRY(GatherProfiles(sources_, devices, settings_, model_flags_));
    if (models.size() > 1 && !compare_) together_ = profile::AddUp(models, profiles);
    const Level level = *std::ranges::find(kLevels, by_, profile::LevelName);
    std::vector<Report> reports;
    reports.reserve(profiles.size());
    for (const Profile& each : profiles) reports.emplace_back(each, level);

    for (size_t i = 0; i < save_paths_.size(); ++i) {
      TRY(ReplaceFile(save_paths_[i], EncodeRec(profiles[i])));
    }
    if (!html_path_.empty()) {
      TRY(ReplaceFile(html_path_, TextBytes(HtmlReport(reports, Title(), together_))));
    }
    if (!trace_path_.empty()) TRY(WriteTrace(trace_path_, profiles));
    const std::string text = compare_ ? Comparison(reports[0], reports[1]) : Listing(reports);
    if (const Status printed = WriteAll(STDOUT_FILENO, TextBytes(text)); !printed) {
      return Fail(printed.error().code, "standard output: {}", printed.error().reason);
    }
    if (is_package && models.size() > 1) return SumsWithinBudget() ? 0 : kOverBudgetStatus;
    // In a comparison the first profile is the baseline, which the budget does not bind.
    return WithinBudget(std::span(profiles).subspan(compare_ ? 1 : 0)) ? 0 : kOverBudgetStatus;
  }

 private:
  Status CheckOptions(size_t num_profiles) const {
    if (csv_ && json_) return Fail(EINVAL, "give only one of --csv and --json");
    if (compare_ && num_profiles != 2) {
      return Fail(
          EINVAL,
          "--compare takes two .rec files or request ids, two models, or a model and two devices");
    }
    if (!save_paths_.empty() && save_paths_.size() != num_profiles) {
      return Fail(EINVAL, "give --save once for each of the {} profiles", num_profiles);
    }
    std::vector<OutputFile> outputs{{html_path_, kProfilePage}, {trace_path_, kTraceOutput}};
    for (const std::string& path : save_paths_) {
      outputs.push_back({path, {profile::RecSignature()}});
    }
    // A stored profile needs no settings, and a run complains of bad ones itself.
    const Settings settings = LoadSettings(settings_).value_or(Settings());
    return CheckOutputFiles(outputs, {settings_.config_file, settings.machine_file});
  }

  std::string Title() const {
    std::string title;
    const std::span models = ModelsAmong(sources_);
    for (const std::string& source : models.empty() ? sources_ : models) {
      title += (title.empty() ? "" : ", ") + (ParseUnsigned(source) ? "request " + source : source);
    }
    return title;
  }

  std::string Comparison(const Report& before, const Report& after) const {
    if (csv_) return CsvComparison(before, after);
    return json_ ? JsonComparison(before, after) : TextComparison(before, after, TerminalWidth());
  }

  std::string Listing(std::span<const Report> reports) const {
    if (csv_) return CsvReport(reports);
    if (json_) return JsonReport(reports, together_);
    std::string text;
    for (const Report& report : reports) {
      text += (text.empty() ? "" : "\n") + TextReport(report, TerminalWidth());
    }
    for (const profile::Together& each : together_) {
      text += '\n' + TogetherText(each, TerminalWidth());
    }
    return text;
  }

  bool WithinBudget(std::span<const Profile> profiles) const {
    bool within = true;
    for (const Profile& each : profiles) {
      if (static_cast<uint64_t>(each.total_cycles) <= max_cycles_.value_or(UINT64_MAX)) continue;
      fmt::print(stderr,
                 "triv2 profile: request {} on device {} takes {} cycles, over the budget of {}\n",
                 each.req_id, each.device, profile::Grouped(each.total_cycles),
                 profile::Grouped(*max_cycles_));
      within = false;
    }
    return within;
  }

  // One run of a package takes all its parts.
  bool SumsWithinBudget() const {
    bool within = true;
    for (const profile::Together& each : together_) {
      if (static_cast<uint64_t>(each.Cycles()) <= max_cycles_.value_or(UINT64_MAX)) continue;
      fmt::print(stderr,
                 "triv2 profile: the package takes {} cycles on device {}, over the budget of {}\n",
                 profile::Grouped(each.Cycles()), each.device, profile::Grouped(*max_cycles_));
      within = false;
    }
    return within;
  }

  std::vector<std::string> sources_;
  std::string by_{LevelName(Level::kLayer)};
  bool csv_ = false;
  bool json_ = false;
  bool compare_ = false;
  std::string html_path_;
  std::string trace_path_;
  std::vector<std::string> save_paths_;
  std::optional<uint64_t> max_cycles_;
  std::vector<std::string> devices_;
  SettingsFlags settings_;
  ModelFlags model_flags_;
  std::vector<profile::Together> together_;  // empty unless several models were run
};

}  // namespace

std::unique_ptr<Command> MakeProfile() { return std::make_unique<ProfileCommand>(); }

}  // namespace trinity::cli
