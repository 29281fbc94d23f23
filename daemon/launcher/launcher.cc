#include "daemon/launcher/launcher.h"

#include <sys/resource.h>

#include <future>
#include <optional>

#include "base/program.h"
#include "base/text.h"
#include "daemon/launcher/child.h"
#include "daemon/launcher/filter.h"
#include "daemon/launcher/inherited.h"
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
  StandInLease stand_ins;
};

Result<Launched> LaunchWith(NodeKind nodes, uint32_t device_count,
                            const std::function<void()>& body, StandInLease stand_ins = {}) {
  const auto prepare = [&]() -> Result<Filter> {
    const Status entered = nodes == NodeKind::kPrivate ? EnterPrivateDev(device_count) : Status();
    // If both fail, the filter's error is the one to give, since no other kind of nodes mends it.
    Filter filter = TRY(InstallFilter(/*trap_paths=*/nodes == NodeKind::kTrapped));
    TRY(entered);
    return filter;
  };
  Child child = TRY(ForkChild(prepare, body));
  return Launched{std::move(child), nodes, std::move(stand_ins)};
}

// Only trying tells whether a namespace is allowed, and each try needs a fresh child.
Result<Launched> Launch(NodeKind nodes, uint32_t device_count, const Supervisor& supervisor,
                        const std::function<void()>& body) {
  using enum NodeKind;
  if (nodes == kPrivate || nodes == kTrapped) return LaunchWith(nodes, device_count, body);
  if (std::optional<StandInLease> present = StandInLease::OfPresent(device_count)) {
    return LaunchWith(kPresent, device_count, body, std::move(*present));
  }
  if (nodes == kPresent) {
    return Fail(ENOENT,
                "--nodes present needs stand-ins for exactly {} device(s); as root, run `{}`",
                device_count, SetupCommand(device_count));
  }
  Result<Launched> with_own_dev = LaunchWith(kPrivate, device_count, body);
  if (with_own_dev || with_own_dev.error().code != kNoPrivateDev) return with_own_dev;

  // This may wait for other launchers, and Ctrl-C should end that.
  supervisor.RestoreSignals();
  Result<StandInLease> made = StandInLease::Make(device_count);
  Supervisor::BlockSignals();
  if (made) return LaunchWith(kPresent, device_count, body, std::move(*made));
  return Fail(ENODEV,
              "cannot give the command its nodes ({}; {}). Run `{}` as root. Or give "
              "`--nodes trapped`, with which a signal can make open or stat of any file fail",
              with_own_dev.error().reason, made.error().reason, SetupCommand(device_count));
}

struct Served {
  int wait_status;
  NodeKind nodes;
  std::vector<emul::Finding> findings;
  emul::ChipTiming timing;
};

// Serves the child's devices on a second thread, and supervises it on this one.
Result<Served> ServeChild(Runtime& runtime, Supervisor& supervisor, Launched& launched,
                          CommandDebugger* debugger) {
  Served served{.nodes = launched.nodes};
  Status traced;
  std::optional<Server> server;
  std::promise<Result<std::unique_ptr<Witness>>> started;
  // The witness and the workers are this thread's children, so the supervisor does not wait for
  // them.
  std::jthread devices = TRY(StartThread([&] {
    started.set_value(Witness::Start(launched.child.filter.listener.get()));
    server.emplace(*runtime.loop, *runtime.emulator, std::move(launched.child.filter),
                   launched.nodes, debugger);
    runtime.loop->Run();
    runtime.emulator->ShutDown();
    server.reset();
    served.findings = runtime.emulator->FinishChecks();
    served.timing = runtime.emulator->Timing();
    traced = runtime.emulator->FinishTrace();
    runtime.emulator.reset();
  }));
  // The devices' thread does the stopping, so that it cannot take on a call at the same time.
  const auto stop_unless_awaited = [&](int signal) {
    const auto stop = std::make_shared<std::packaged_task<void()>>([&] {
      if (!server->IsAwaited()) RaiseWithDefaultAction(signal);
    });
    const std::future<void> continued = stop->get_future();
    runtime.loop->Post([stop] { (*stop)(); });
    continued.wait();
  };
  const Result<std::unique_ptr<Witness>> witness = started.get_future().get();
  if (witness) {
    launched.child.Proceed();
    served.wait_status = supervisor.Wait(launched.child.pid, **witness, stop_unless_awaited);
  }
  runtime.loop->Post([&] { runtime.loop->Stop(); });
  devices.join();
  if (!witness) return Failure(witness.error());
  TRY(traced);
  return served;
}

// `body` runs in the child, and must not return. We then close our copies of `inherited`.
Result<Served> Serve(const Settings& settings, const Options& options,
                     const std::function<void()>& body, const std::vector<int>& inherited) {
  // The command keeps the limit that we were given.
  rlimit descriptor_limit{};
  getrlimit(RLIMIT_NOFILE, &descriptor_limit);
  RaiseDescriptorLimit();
  CommandDebugger debugger(options.stops_at_findings);
  Runtime runtime = TRY(StartUp("triv2", settings, TRINITY_EMUL_LAUNCHER));
  runtime.emulator->SetDebugger(&debugger);
  if (!options.trace_path.empty()) {
    TRY(runtime.emulator->StartTrace(options.trace_path, !options.trace_omits_records));
    setenv(TRINITY_EMUL_TRACING_VARIABLE, "1", 1);
  }
  UpdateVariables(settings);
  Supervisor supervisor;
  Launched launched = TRY(Launch(options.nodes, settings.device_count, supervisor, [&] {
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    supervisor.RestoreSignals();
    body();
  }));
  CloseInheritedDescriptors(inherited);
  return ServeChild(runtime, supervisor, launched, settings.check ? &debugger : nullptr);
}

Status JoinOuterLauncher(const Settings& settings, const Options& options) {
  if (!options.trace_path.empty()) {
    return Fail(EINVAL, "give --trace to the outer `triv2 run`, whose devices these are");
  }
  if (options.stops_at_findings) {
    return Fail(EINVAL, "give --check-trap to the outer `triv2 run`, whose devices these are");
  }
  if (options.report) {
    return Fail(EINVAL, "give --check-report to the outer `triv2 run`, whose devices these are");
  }
  if (options.report_timing) {
    return Fail(EINVAL, "give --timing to the outer `triv2 run`, whose devices these are");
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
  const Served served = TRY(Serve(
      settings, options, [&] { Exec(*command); }, ListInheritedDescriptors(options.report_paths)));
  if (options.report) TRY(options.report(served.findings));
  const int timing_status = options.report_timing ? TRY(options.report_timing(served.timing)) : 0;
  if (served.wait_status != 0) return ExitStatusOf(served.wait_status);
  return served.findings.empty() ? timing_status : kFindingsStatus;
}

Result<NodeKind> TryLauncher() {
  const auto body = [] {
    const Status used = UseFirstNode();
    _exit(used ? 0 : Complain(used.error()));
  };
  const Served served = TRY(Serve(TRY(LoadSettings()), {}, body, {}));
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
