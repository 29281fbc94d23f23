#include "toolkit/accuracy/accuracy.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/model_flags.h"
#include "cli/output_files.h"
#include "cli/pixel_range_flag.h"
#include "cli/terminal_width.h"
#include "toolkit/accuracy/progress_bar.h"
#include "toolkit/diagnostics.h"

namespace trinity::cli {
namespace {

using toolkit::AccuracyReport;
using toolkit::Figure;

constexpr int kMissedBoundStatus = 3;
constexpr OutputKind kAccuracyOutput{"<!DOCTYPE html>", "<title>TRIV2 accuracy</title>"};

// A list, so that an empty argument, as from an unset variable, is not taken for none.
Result<Figure> ParseBound(const std::vector<std::string>& given, std::string_view flag) {
  if (given.empty()) return std::nullopt;
  const std::string& text = given.back();
  char* end = nullptr;
  const double bound = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(bound)) {
    return Fail(EINVAL, "{} is \"{}\", but must be a number", flag, text);
  }
  return bound;
}

// Says which bounds are missed. One that cannot be measured is an error, so that it never passes.
Result<bool> MeetsBounds(const toolkit::Scores& scores, Figure agreement, Figure snr_db) {
  if (agreement && !scores.agreement) {
    return Fail(EINVAL, "--min-agreement needs an output of scores or classes; use --min-snr");
  }
  const auto is_real = [](const toolkit::OutputAccuracy& each) { return each.snr_db.has_value(); };
  if (snr_db && std::ranges::none_of(scores.outputs, is_real)) {
    return Fail(EINVAL, "--min-snr needs an output of real values; use --min-agreement");
  }
  bool meets = true;
  if (agreement && scores.agreement && *scores.agreement < *agreement) {
    Say(fmt::format("the agreement is {:.4g}, under the bound of {}", *scores.agreement,
                    *agreement));
    meets = false;
  }
  for (const auto& [name, found] : scores.outputs) {
    if (!snr_db || !found || *found >= *snr_db) continue;
    Say(fmt::format("the SNR of {} is {:.2f} dB, under the bound of {}", name, *found, *snr_db));
    meets = false;
  }
  return meets;
}

class AccuracyCommand : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return model_flags_.After(
        {{"MODEL", &options_.model_name, "A quantized .tflite or .circle model", "", true},
         {"INPUTS", &options_.inputs,
          "For each input: a folder of pictures or tensors, or a .npy stack", "", true},
         {"--reference", &options_.reference_name,
          "The float model, or another conversion (default: MODEL, dequantized)", "MODEL"},
         pixel_range_.Declaration(),
         {"--labels", &options_.labels, "The names of the classes, for folders named so", "FILE"},
         {"--min-agreement", &min_agreement_,
          "Exit with status 3 if a smaller share of the answers is the baseline's", "X"},
         {"--min-snr", &min_snr_, "Exit with status 3 if an output has a lower ratio", "DB"},
         {"--csv", &csv_, "Print the layers as CSV"},
         {"--json", &json_, "Print JSON"},
         {"--html", &html_path_, "Also write a page with charts and histograms", "FILE"},
         ConfigArgument(settings_),
         SetArgument(settings_)});
  }

  Result<int> Run() override {
    if (csv_ && json_) return Fail(EINVAL, "give only one of --csv and --json");
    const Figure agreement = TRY(ParseBound(min_agreement_, "--min-agreement"));
    const Figure snr_db = TRY(ParseBound(min_snr_, "--min-snr"));
    if (agreement && (*agreement < 0 || *agreement > 1)) {
      return Fail(EINVAL, "--min-agreement must be from 0 to 1, such as 0.99");
    }
    TRY(CheckOutputFiles(std::array{OutputFile{html_path_, kAccuracyOutput}}, {}));
    options_.compile = TRY(model_flags_.ToOptions());
    options_.pixel_range = TRY(pixel_range_.Parse());
    TRY(options_.Apply(TRY(LoadSettings(settings_))));

    const model::CompileResult<AccuracyReport> report = Judge();
    if (!report) return Explain(report.error());
    PrintWarnings(options_.model_name, report->warnings);
    if (json_ || csv_) {
      fmt::print("{}", json_ ? AccuracyJson(*report) : AccuracyCsv(*report));
    } else {
      fmt::print("{}", AccuracyText(*report, TerminalWidth()));
    }
    fflush(stdout);
    if (!html_path_.empty()) TRY(ReplaceFile(html_path_, TextBytes(AccuracyPage(*report))));
    return TRY(MeetsBounds(report->scores, agreement, snr_db)) ? 0 : kMissedBoundStatus;
  }

 private:
  model::CompileResult<AccuracyReport> Judge() const {
    const Bytes model = TRY(ReadFile(options_.model_name, model::kMaxTfliteBytes));
    Bytes reference;
    if (!options_.reference_name.empty()) {
      reference = TRY(ReadFile(options_.reference_name, model::kMaxTfliteBytes));
    }
    toolkit::ProgressBar bar;
    toolkit::AccuracyOptions options = options_;
    options.progress = [&](std::string_view stage, size_t done, size_t total) {
      bar.Show(stage, done, total);
      return Status();
    };
    return toolkit::JudgeAccuracy(model, reference, options);
  }

  static Result<int> Explain(const model::CompileError& error) {
    const std::string reason = toolkit::Worded(error, AsFlag);
    if (error.code != ENOTSUP) return AskingForPixelRange({error.code, reason});
    // A refusal has several lines, which a returned error would escape.
    fmt::print(stderr, "triv2 accuracy: {}\n", reason);
    return 1;
  }

  toolkit::AccuracyOptions options_;
  PixelRangeFlag pixel_range_;
  std::vector<std::string> min_agreement_;
  std::vector<std::string> min_snr_;
  bool csv_ = false;
  bool json_ = false;
  std::string html_path_;
  SettingsFlags settings_;
  ModelFlags model_flags_;
};

}  // namespace

std::unique_ptr<Command> MakeAccuracy() { return std::make_unique<AccuracyCommand>(); }

}  // namespace trinity::cli
