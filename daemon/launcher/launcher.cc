#include "daemon/launcher/launcher.h"

#include <sys/resource.h>

#include "base/program.h"
#include "base/text.h"
#include "daemon/launcher/child.h"
#include "daemon/launcher/filter.h"
#include "daemon/launcher/private_dev.h"
#include "daemon/launcher/qemu.h"
#include "daemon/launcher/server.h"
#include "daemon/launcher/supervise.h"
#include "daemon/stand_ins.h"
#include "daemon/startup.h"
#include "ioctl/stand_in.h"

namespace trinity::launcher {
namespace {

std::string SetupCommand(uint32_t device_count) {
  return device_count == 1 ? "triv2 setup" : fmt::format("triv2 setup --count {}", device_count);
}

struct Launched {
  Child child;
  NodeKind nodes;
};

Result<Launched> LaunchWith(NodeKind nodes, uint32_t device_count,
                            const std::function<void()>& body) {
  if (nodes == NodeKind::kPresent && !HasStandIns(device_count)) {
    return Fail(ENOENT,
                "--nodes present needs stand-ins for exactly {} device(s); as root, run `{}`",
                device_count, SetupCommand(device_count));
  }
  const auto prepare = [&]() -> Result<Filter> {
    if (nodes == NodeKind::kPrivate) TRY(EnterPrivateDev(device_count));
    return InstallFilter(/*trap_paths=*/nodes == NodeKind::kTrapped);
  };
  Child child = TRY(ForkChild(prepare, body));
  return Launched{std::move(child), nodes};
}

// Only trying tells whether a namespace can be had, and each try needs a fresh child.
Result<Launched> Launch(NodeKind nodes, uint32_t device_count, const std::function<void()>& body) {
  if (nodes != NodeKind::kAuto) return LaunchWith(nodes, device_count, body);
  if (HasStandIns(device_count)) return LaunchWith(NodeKind::kPresent, device_count, body);
  return LaunchWith(NodeKind::kPrivate, device_count, body).or_else([&](const Error& error) {
    log::Info("{}", error.reason);
    return LaunchWith(NodeKind::kTrapped, device_count, body);
  });
}

struct Served {
  int wait_status;
  NodeKind nodes;
  std::vector<emul::Finding> findings;
};

// `body` runs in the child, and must not return. `announce` is told its nodes before it starts.
Result<Served> Serve(const Settings& settings, const Options& options,
                     const std::function<void()>& body,
                     const std::function<void(NodeKind)>& announce) {
  // The command keeps the limit that we were given.
  rlimit descriptor_limit{};
  getrlimit(RLIMIT_NOFILE, &descriptor_limit);
  RaiseDescriptorLimit();
  Runtime runtime = TRY(StartUp("triv2", settings, TRINITY_EMUL_LAUNCHER));
  if (!options.trace_path.empty()) {
    TRY(runtime.emulator->StartTrace(options.trace_path, !options.trace_omits_records));
    setenv(TRINITY_EMUL_TRACING_VARIABLE, "1", 1);
  }
  UpdateVariables(settings);
  Supervisor supervisor;
  Launched launched = TRY(Launch(options.nodes, settings.device_count, [&] {
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    supervisor.RestoreSignals();
    body();
  }));

  Status traced;
  std::vector<emul::Finding> findings;
  // Workers are this thread's children, so the supervisor neither waits for them nor reaps them.
  std::jthread devices = TRY(StartThread([&] {
    {
      const Server server(*runtime.loop, *runtime.emulator, std::move(launched.child.filter),
                          launched.nodes);
      runtime.loop->Run();
      runtime.emulator->ShutDown();
    }
    findings = runtime.emulator->FinishChecks();
    traced = runtime.emulator->FinishTrace();
    runtime.emulator.reset();
  }));
  announce(launched.nodes);
  launched.child.Proceed();
  const int status = supervisor.Wait(launched.child.pid);
  runtime.loop->Post([&] { runtime.loop->Stop(); });
  devices.join();
  TRY(traced);
  return Served{status, launched.nodes, std::move(findings)};
}

Status JoinOuterLauncher(const Settings& settings, const Options& options) {
  if (!options.trace_path.empty()) {
    return Fail(EINVAL, "give --trace to the outer `triv2 run`, whose devices these are");
  }
  if (options.report) {
    return Fail(EINVAL, "give --check-report to the outer `triv2 run`, whose devices these are");
  }
  return CheckSettingsAgree(settings, TRY(DeviceNode::Open(0)));
}

Status UseFirstNode() {
  const DeviceNode node = TRY(DeviceNode::Open(0));
  TRY(node.Identify());
  trinity_ioctl_hwmem buffer{.type = TRINITY_HWMEM_DMA_IOMMU, .size = 1};
  buffer.dbuf_fd = TRY(node.Send(ioctls::kHwmemAlloc, buffer));
  TRY(node.Send(ioctls::kHwmemDealloc, buffer));
  return {};
}

}  // namespace

Result<int> Run(const Settings& settings, const Options& options) {
  const QemuSetting qemu = TRY(QemuSetting::Export(options.sysroot));
  const Result<std::vector<std::string>> command = qemu.Adapt(options.command);
  if (!command) {
    Say(command.error().reason);
    return kCannotRunStatus;
  }
  if (IsUnderLauncher()) {
    TRY(JoinOuterLauncher(settings, options));
    Exec(*command);
  }
  const auto warn = [&](NodeKind nodes) {
    if (nodes == options.nodes || nodes != NodeKind::kTrapped) return;
    Say(
        fmt::format("no private /dev can be had here, so calls such as open and stat are trapped, "
                    "and a signal can make them fail with EINTR; to avoid that, run `{}` as root",
                    SetupCommand(settings.device_count)));
  };
  const Served served = TRY(Serve(settings, options, [&] { Exec(*command); }, warn));
  if (options.report) TRY(options.report(served.findings));
  if (served.wait_status == 0 && !served.findings.empty()) return kFindingsStatus;
  return ExitStatusOf(served.wait_status);
}

Result<NodeKind> TryLauncher() {
  const auto body = [] {
    const Status used = UseFirstNode();
    _exit(used ? 0 : Complain(used.error()));
  };
  const Served served = TRY(Serve(TRY(LoadSettings()), {}, body, [](NodeKind) {}));
  if (served.wait_status == 0) return served.nodes;
  return Fail(EIO, "a trial with {} nodes failed, as standard error says", NameOf(served.nodes));
}

Status CheckSettingsAgree(const Settings& settings, const DeviceNode& node) {
  for (const std::string& key : settings.given) {
    if (IsLogSetting(key)) continue;
    trinity_emul_setting theirs{};
    SetField(theirs.key, key);
    TRY(node.Send(ioctls::kEmulSetting, theirs));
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
