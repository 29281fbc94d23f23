#include <algorithm>
#include <iterator>

#include "base/file.h"
#include "base/text.h"
#include "cli/check_report.h"
#include "cli/commands.h"
#include "cli/output_files.h"
#include "cli/timing_flags.h"
#include "daemon/launcher/launcher.h"
#include "emul/device/faults/rule_text.h"

namespace trinity::cli {
namespace {

class RunCommand : public Command {
 public:
  std::vector<Argument> Arguments() override {
    std::vector<Argument> arguments{
        {.names = "COMMAND",
         .target = &options_.command,
         .help = "The program and its arguments, after --",
         .required = true},
        ConfigArgument(flags_),
        SetArgument(flags_),
        {"--check", &check_, "Report its mistakes with buffers and requests, and then exit with 4"},
        {.names = "--check-ignore",
         .target = &ignored_kinds_,
         .help = "Check, but not for this kind of mistake",
         .value_name = "KIND"},
        {"--check-report", &report_paths_,
         "Check, and write the findings as JSON, or as SARIF to a .sarif file", "FILE"},
        {"--check-trap", &options_.stops_at_findings,
         "Check, and stop the thread at each finding with SIGTRAP, for a debugger"},
        {"--fault", &faults_, "Inject a fault, as in RUN_INPUT:ECANCELED,nth=3; see `triv2 fault`",
         "RULE"},
        {.names = "--nodes",
         .target = &nodes_,
         .help = "How the command gets /dev/triv2-0 and up (default auto)",
         .value_name = "KIND",
         .choices = {launcher::kNodeKindNames.begin(), launcher::kNodeKindNames.end()}},
        {"--sysroot", &options_.sysroot,
         "The root in which Arm programs find their libraries (default Debian's cross root)",
         "DIR"},
        {"--trace", &options_.trace_path,
         "Write its ioctls, requests and events as a timeline for Perfetto", "FILE"},
        {"--trace-no-records", &options_.trace_omits_records,
         "Leave each request's records out of the trace, which makes it far smaller"},
        {"--record", &record_dirs_, "Save the outputs and profile of each run in this folder",
         "DIR"},
        {"--replay", &replay_dirs_, "Answer each run from this folder, which --record made", "DIR"},
    };
    std::ranges::move(timing_.Arguments(), std::back_inserter(arguments));
    return arguments;
  }

  bool TakesCommand() const override { return true; }

  Result<int> Run() override {
    options_.nodes = ChosenNodes();
    if (options_.trace_omits_records && options_.trace_path.empty()) {
      return Fail(EINVAL, "--trace-no-records needs --trace FILE");
    }
    TRY(SpellOutRecordAndReplay());
    TRY(timing_.Apply(flags_));
    Settings settings = TRY(LoadSettingsWithChecks());
    const std::string report = report_paths_.empty() ? "" : report_paths_.back();
    TRY(AddFaults(settings));
    const OutputKind report_kind =
        Lowercase(report).ends_with(".sarif") ? kSarifOutput : kFindingsOutput;
    TRY(CheckOutputFiles(std::array{OutputFile{options_.trace_path, kTraceOutput},
                                    OutputFile{report, report_kind}, timing_.ReportFile()},
                         {options_.command.front(), flags_.config_file, settings.machine_file}));
    if (!report_paths_.empty()) {
      if (report.empty()) return Fail(EINVAL, "--check-report needs a file");
      // A bad path fails now, and an earlier report cannot pass for this run's.
      TRY(ReplaceFile(report, {}));
      options_.report_paths.push_back(report);
      options_.report = std::bind_front(WriteFindings, report);
    }
    if (timing_.given()) TRY(AskForTiming(settings));
    return launcher::Run(settings, options_);
  }

 private:
  launcher::NodeKind ChosenNodes() const {
    using launcher::kNodeKindNames;
    if (nodes_.empty()) return launcher::NodeKind::kAuto;
    return static_cast<launcher::NodeKind>(std::ranges::find(kNodeKindNames, nodes_) -
                                           kNodeKindNames.begin());
  }

  Status AskForTiming(const Settings& settings) {
    if (const std::string path = timing_.report_path(); !path.empty()) {
      TRY(ReplaceFile(path, {}));
      options_.report_paths.push_back(path);
    }
    options_.report_timing =
        std::bind_front(&TimingFlags::Report, &timing_, options_.command.front(), settings.compute);
    return {};
  }

  Status SpellOutRecordAndReplay() {
    for (const std::string& dir : record_dirs_) {
      if (dir.empty()) return Fail(EINVAL, "--record needs a folder");
      flags_.assignments.push_back("record.dir=" + dir);
    }
    for (const std::string& dir : replay_dirs_) {
      flags_.assignments.insert(flags_.assignments.end(),
                                {"device.backend=replay", "replay.dir=" + dir});
    }
    return {};
  }

  // The ignored kinds add to those that the settings have.
  Result<Settings> LoadSettingsWithChecks() {
    if (check_ || options_.stops_at_findings || !ignored_kinds_.empty() || !report_paths_.empty()) {
      flags_.assignments.emplace_back("device.check=true");
    }
    if (ignored_kinds_.empty()) return LoadSettings(flags_);
    std::string kinds = TRY(ShowSetting(TRY(LoadSettings(flags_)), "device.check_ignore"));
    for (const std::string& kind : ignored_kinds_) kinds += (kinds.empty() ? "" : ",") + kind;
    flags_.assignments.push_back("device.check_ignore=" + kinds);
    return LoadSettings(flags_);
  }

  // Unlike --set fault.rules, these add to the rules that the settings have.
  Status AddFaults(Settings& settings) const {
    for (const std::string& text : faults_) {
      if (!settings.fault_rules.empty()) settings.fault_rules += ' ';
      settings.fault_rules += emul::FormatRule(TRY(emul::ParseRule(text)));
      settings.given.emplace_back("fault.rules");
    }
    return {};
  }

  // Lists, so that an empty argument is not taken for none. The last one wins.
  std::vector<std::string> record_dirs_;
  std::vector<std::string> replay_dirs_;
  std::vector<std::string> report_paths_;
  std::vector<std::string> ignored_kinds_;
  std::vector<std::string> faults_;
  bool check_ = false;
  std::string nodes_;
  SettingsFlags flags_;
  TimingFlags timing_;
  launcher::Options options_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace trinity::cli
