#include "cli/commands.h"
#include "daemon/launcher/launcher.h"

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
        {"--private-dev", &options_.private_dev,
         "Give the command a /dev of its own, and trap only its ioctls"},
        {"--trace", &options_.trace_path,
         "Write its ioctls, requests and events as a timeline for Perfetto", "FILE"},
    };
  }

  Result<int> Run() override { return launcher::Run(TRY(LoadSettings(flags_)), options_); }

 private:
  SettingsFlags flags_;
  launcher::Options options_;
};

}  // namespace

std::unique_ptr<Command> MakeRun() { return std::make_unique<RunCommand>(); }

}  // namespace trinity::cli
