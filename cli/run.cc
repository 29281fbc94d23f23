#include "cli/commands.h"
#include "cli/output_files.h"
#include "daemon/launcher/launcher.h"
#include "emul/device/faults/rule_text.h"

namespace trinity::cli {
namespace {

class RunCommand : public Command {
 public:
  std::vector<Argument> Arguments() override {
    return {
        {.names = "COMMAND",
         .target = &options_.command,
         .help = "The program and its arguments, after --",
         .required = true},
        ConfigArgument(flags_),
        SetArgument(flags_),
        {"--fault", &faults_, "Inject a fault, as in RUN_INPUT:ECANCELED,nth=3; see `triv2 fault`",
         "RULE"},
        {.names = "--nodes",
         .target = &nodes_,
         .help = "How the command comes by /dev/triv2-0 and up (default auto)",
         .value_name = "KIND",
         .choices = {launcher::kNodeKindNames.begin(), launcher::kNodeKindNames.end()}},
        {"--private-dev", &private_dev_, "The same as --nodes private"},
        {"--trace", &options_.trace_path,
         "Write its ioctls, requests and events as a timeline for Perfetto", "FILE"},
        {"--trace-no-records", &options_.trace_omits_records,
         "Leave each request's records out of the trace, which makes it far smaller"},
        {"--record", &record_dirs_, "Save the outputs and profile of each run in this folder",
         "DIR"},
        {"--replay", &replay_dirs_, "Answer each run from this folder, which --record made", "DIR"},
    };
  }

  bool TakesCommand() const override { return true; }

  Result<int> Run() override {
    options_.nodes = TRY(ChosenNodes());
    if (options_.trace_omits_records && options_.trace_path.empty()) {
      return Fail(EINVAL, "--trace-no-records needs --trace FILE");
    }
    TRY(SpellOutRecordAndReplay());
    Settings settings = TRY(LoadSettings(flags_));
    TRY(AddFaults(settings));
    TRY(CheckOutputFiles(std::array{OutputFile{options_.trace_path}},
                         {options_.command.front(), flags_.config_file, settings.machine_file}));
    return launcher::Run(settings, options_);
  }

 private:
  Result<launcher::NodeKind> ChosenNodes() const {
    using launcher::kNodeKindNames;
    if (nodes_.empty())
      return private_dev_ ? launcher::NodeKind::kPrivate : launcher::NodeKind::kAuto;
    if (private_dev_ && nodes_ != "private") {
      return Fail(EINVAL, "--private-dev means --nodes private, not {}", nodes_);
    }
    return static_cast<launcher::NodeKind>(std::ranges::find(kNodeKindNames, nodes_) -
                                           kNodeKindNames.begin());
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
  std::vector<std::string> faults_;
  std::string nodes_;
  bool private_dev_ = false;
  SettingsFlags flags_;
  launcher::Options options_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace trinity::cli
