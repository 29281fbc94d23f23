// triv2-devices: the service's devices. trinity-cuse starts it with its own command line, and
// relays the nodes' calls to it until SIGTERM.
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/file.h"
#include "base/program.h"
#include "base/release.h"
#include "daemon/service/linked_node.h"
#include "daemon/stand_ins.h"
#include "daemon/startup.h"
#include "emul/runner/worker_process.h"

namespace trinity::cuse {
namespace {

constexpr std::chrono::seconds kShutdownPatience{2};
constexpr std::chrono::milliseconds kShutdownCheckPeriod{5};

// Comes before any thread is started, so that all of them inherit the mask.
Result<UniqueFd> CatchTermination() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int each : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, each);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  UniqueFd fd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd) return FailErrno("cannot create a signalfd");
  return fd;
}

// Where we may not write /dev, the udev rule makes the link.
Cleanup LinkFirstNode() {
  if (symlink("triv2-0", kFirstNodeLink) != 0) return {};
  return Cleanup([] { unlink(kFirstNodeLink); });
}

using Nodes = std::vector<std::unique_ptr<LinkedNode>>;

// A hand-over that is under way needs our answers in order to finish.
void FinishCalls(EventLoop& loop, const Nodes& nodes) {
  const auto deadline = Clock::now() + kShutdownPatience;
  while (!std::ranges::all_of(nodes, &LinkedNode::idle) && Clock::now() < deadline) {
    const Cleanup check = loop.After(kShutdownCheckPeriod, [&] { loop.Stop(); });
    loop.Run();
  }
}

// Empty if trinity-cuse cannot make the nodes, which it says itself.
std::vector<UniqueFd> AskForNodes(uint32_t count) {
  const Channel set_up{UniqueFd(kSetUpChannelFd)};
  set_up.Send(BytesOf(count));
  return set_up.Receive(MutableBytesOf(count)).value_or(std::vector<UniqueFd>());
}

Status Serve(const SettingsFlags& flags) {
  // If root started us, we still have its access to files for the next two steps.
  const Settings settings = TRY(LoadSettings(flags));
  TRY(emul::OpenWorkerProgram());
  TRY(DropCapabilities());
  const UniqueFd termination = TRY(CatchTermination());
  const Runtime runtime = TRY(StartUp("trinity-cuse", settings, TRINITY_EMUL_CUSE));
  EventLoop& loop = *runtime.loop;

  // The kernel cannot make a node where a stand-in has the name.
  if (const Status removed = RemoveStandIns(); !removed) {
    return Fail(EEXIST, "{}; run `sudo triv2 setup --undo`", removed.error().reason);
  }
  Nodes nodes;
  size_t lost = 0;
  for (UniqueFd& link : AskForNodes(settings.device_count)) {
    const uint32_t index = nodes.size();
    nodes.push_back(std::make_unique<LinkedNode>(
        loop, runtime.emulator->device(index), Channel(std::move(link)), [&, index] {
          log::Error("the connection of /dev/triv2-{} has ended; a restart brings it back", index);
          if (++lost == nodes.size()) loop.Stop();
        }));
  }
  if (nodes.empty()) return {};

  const Cleanup link = LinkFirstNode();
  log::Info("serving {} device(s) on the {} back end", nodes.size(), BackendName(settings.backend));
  sd_notify(/*unset_environment=*/0, "READY=1");
  {
    const Cleanup on_signal = loop.Watch(termination.get(), [&](int) { loop.Stop(); });
    loop.Run();
  }
  sd_notify(/*unset_environment=*/0, "STOPPING=1");
  runtime.emulator->ShutDown();
  FinishCalls(loop, nodes);
  runtime.emulator->FinishChecks();
  if (lost == nodes.size()) return Fail(EIO, "no node is left to serve");
  return {};
}

}  // namespace
}  // namespace trinity::cuse

TRINITY_PROGRAM("trinity-cuse")

int main(int argc, char** argv) {
  trinity::ActAsProgramIn(TRINITY_BIN_FROM_HELPERS);
  trinity::SettingsFlags flags;
  CLI::App app("Serves emulated TRIV2 devices as /dev/triv2-0 and up.", "trinity-cuse");
  app.set_version_flag("--version", "trinity-cuse " + trinity::ReleaseText());
  app.add_option("--config", flags.config_file, "Read settings from this file")->type_name("FILE");
  app.add_option("--set", flags.assignments, "Override one setting")
      ->type_name("SECTION.KEY=VALUE")
      ->allow_extra_args(false);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const trinity::Status served = trinity::cuse::Serve(flags);
  return served ? 0 : trinity::Complain(served.error());
}
