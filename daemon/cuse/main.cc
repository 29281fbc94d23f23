// trinity-cuse: serves /dev/triv2-N in the foreground until SIGTERM or SIGINT.
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/program.h"
#include "daemon/cuse/cuse_node.h"
#include "daemon/stand_ins.h"
#include "daemon/startup.h"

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

// Exiting in the middle of a hand-over would kill its caller, so the loop turns until those are
// over.
void FinishSideThreads(EventLoop& loop, const SideThreads& threads) {
  for (const auto deadline = Clock::now() + kShutdownPatience; !threads.idle();) {
    if (Clock::now() > deadline) {
      log::Error("exiting although a caller is still stuck");
      _exit(1);
    }
    const Cleanup check = loop.After(kShutdownCheckPeriod, [&] { loop.Stop(); });
    loop.Run();
  }
}

Status Serve(const SettingsFlags& flags) {
  const Settings settings = TRY(LoadSettings(flags));
  const UniqueFd termination = TRY(CatchTermination());
  RaiseDescriptorLimit();
  const Runtime runtime = TRY(StartUp("trinity-cuse", settings, TRINITY_EMUL_CUSE));
  EventLoop& loop = *runtime.loop;

  // The kernel cannot make a node where a stand-in has the name.
  if (const Status removed = RemoveStandIns(); !removed) {
    return Fail(EEXIST, "{}; run `sudo triv2 setup --undo`", removed.error().reason);
  }

  Status outcome;
  SideThreads threads(loop);
  std::vector<std::unique_ptr<CuseNode>> nodes;
  nodes.reserve(settings.device_count);
  for (uint32_t index = 0; index < settings.device_count; ++index) {
    nodes.push_back(
        TRY(CuseNode::Create(loop, threads, runtime.emulator->device(index), [&, index] {
          outcome = Fail(EIO, "the kernel has ended the connection of /dev/triv2-{}", index);
          loop.Stop();
        })));
  }
  const Cleanup link = LinkFirstNode();
  log::Info("serving {} device(s) on the {} back end", nodes.size(), BackendName(settings.backend));
  sd_notify(/*unset_environment=*/0, "READY=1");
  {
    const Cleanup on_signal = loop.Watch(termination.get(), [&](int) { loop.Stop(); });
    loop.Run();
  }
  sd_notify(/*unset_environment=*/0, "STOPPING=1");
  runtime.emulator->ShutDown();
  FinishSideThreads(loop, threads);
  return outcome;
}

}  // namespace
}  // namespace trinity::cuse

int main(int argc, char** argv) {
  trinity::StartProgram("trinity-cuse");
  trinity::SettingsFlags flags;
  CLI::App app("Serves emulated TRIV2 devices as /dev/triv2-0 and up.", "trinity-cuse");
  app.set_version_flag("--version", "trinity-cuse " TRINITY_RELEASE);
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
