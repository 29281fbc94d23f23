#include "daemon/launcher/launcher.h"

#include <sys/wait.h>

#include <thread>

#include "base/text.h"
#include "daemon/launcher/child.h"
#include "daemon/launcher/filter.h"
#include "daemon/launcher/private_dev.h"
#include "daemon/launcher/server.h"
#include "daemon/launcher/supervise.h"
#include "daemon/startup.h"
#include "emul/backend/worker.h"

namespace trinity::launcher {
namespace {

std::optional<DeviceNode> FindOuterLauncher() {
  Result<DeviceNode> node = DeviceNode::Open(0);
  if (!node) return std::nullopt;
  const auto identity = node->Identify();
  if (!identity || identity->transport != TRINITY_EMUL_LAUNCHER) return std::nullopt;
  return std::move(*node);
}

// Returns the command's wait status.
Result<int> Serve(const Settings& settings, const Options& options) {
  Runtime runtime = TRY(StartUp("triv2", settings, TRINITY_EMUL_LAUNCHER));
  if (!options.trace_path.empty()) {
    TRY(runtime.emulator->StartTrace(options.trace_path));
    setenv(TRINITY_EMUL_TRACING_VARIABLE, "1", 1);
  }
  UpdateVariables(settings);
  Supervisor supervisor;
  Child child = TRY(ForkChild(
      [&]() -> Result<UniqueFd> {
        if (options.private_dev) TRY(EnterPrivateDev(settings.device_count));
        return InstallFilter(/*trap_paths=*/!options.private_dev);
      },
      [&] {
        supervisor.RestoreSignals();
        Exec(options.command);
      }));
  RaiseDescriptorLimit();

  Status traced;
  // Workers are this thread's children, so the supervisor neither waits for them nor reaps them.
  std::jthread devices([&] {
    {
      const Server server(*runtime.loop, *runtime.emulator, std::move(child.listener),
                          options.private_dev);
      runtime.loop->Run();
      runtime.emulator->ShutDown();
    }
    traced = runtime.emulator->FinishTrace();
    runtime.emulator.reset();
  });
  child.Proceed();
  const int status = supervisor.Wait(child.pid);
  runtime.loop->Post([&] { runtime.loop->Stop(); });
  devices.join();
  TRY(traced);
  return status;
}

}  // namespace

Result<int> Run(const Settings& settings, const Options& options) {
  if (const std::optional<DeviceNode> outer = FindOuterLauncher()) {
    if (!options.trace_path.empty()) {
      return Fail(EINVAL, "give --trace to the outer `triv2 run`, whose devices these are");
    }
    TRY(CheckSettingsAgree(settings, *outer));
    Exec(options.command);
  }
  return ExitStatusOf(TRY(Serve(settings, options)));
}

Status CheckLauncher() {
  if (FindOuterLauncher()) return {};
  TRY(emul::FindWorkerProgram());
  const pid_t pid = TRY(ForkChild([] { return InstallFilter(/*trap_paths=*/false); }, [] {})).pid;
  waitpid(pid, nullptr, 0);
  return {};
}

Status CheckSettingsAgree(const Settings& settings, const DeviceNode& node) {
  for (const std::string& key : settings.given) {
    if (IsLogSetting(key)) continue;
    trinity_emul_setting theirs{};
    SetField(theirs.key, key);
    TRY(node.Ioctl(TRINITY_IOCTL_EMUL_SETTING, &theirs, "EMUL_SETTING"));
    const std::string ours = TRY(ShowSetting(settings, key));
    if (ours != FieldText(theirs.value)) {
      return Fail(EINVAL,
                  "{} is \"{}\" here, but \"{}\" on the device that is already running; set it on "
                  "the outer `triv2 run`",
                  key, ours, FieldText(theirs.value));
    }
  }
  return {};
}

}  // namespace trinity::launcher
