// trinity-cuse: the one program of the service that holds a capability. It owns the CUSE channels
// and reaches into callers. All else, its command line included, it leaves to the devices' process,
// and it exits as that does.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "base/file.h"
#include "base/program.h"
#include "daemon/cuse/cuse_node.h"

namespace trinity::cuse {
namespace {

// Exiting in the middle of a hand-over would kill its caller.
constexpr std::chrono::seconds kShutdownPatience{2};

using Nodes = std::vector<std::unique_ptr<CuseNode>>;

Result<UniqueFd> OpenKernelChannel(const std::string& name) {
  UniqueFd channel(open("/dev/cuse", O_RDWR | O_CLOEXEC));
  if (channel && access(("/sys/class/cuse/" + name).c_str(), F_OK) == 0) {
    return Fail(EEXIST, "/dev/{} is being served already; is trinity-cuse.service running?", name);
  }
  if (channel) return channel;
  const bool refused = errno == EACCES || errno == EPERM;
  Failure failure = FailErrno("cannot open /dev/cuse");
  failure.value().reason += refused ? "; start the daemon with `systemctl start trinity-cuse`"
                                    : "; load the module with `modprobe cuse`";
  failure.value().reason += ", or use `triv2 run -- COMMAND`, which needs neither root nor CUSE";
  return failure;
}

// Makes none if the devices' process ends before it asks, as it does for --help or a bad setting.
Status MakeNodes(const Channel& set_up, Nodes& nodes, std::vector<std::jthread>& answerers) {
  uint32_t count = 0;
  if (!set_up.Receive(MutableBytesOf(count))) return {};
  std::vector<Channel> their_ends;
  std::vector<int> descriptors;
  for (uint32_t index = 0; index < std::min(count, kMaxDevices); ++index) {
    const std::string name = fmt::format("triv2-{}", index);
    UniqueFd kernel = TRY(OpenKernelChannel(name));
    auto [ours, theirs] = TRY(Channel::CreatePair());
    nodes.push_back(TRY(CuseNode::Create(std::move(kernel), name, std::move(ours))));
    descriptors.push_back(their_ends.emplace_back(std::move(theirs)).fd());
  }
  for (const auto& node : nodes) {
    answerers.push_back(TRY(StartThread([&relay = node->relay()] { relay.ServeAnswers(); })));
    TRY(StartThread([&served = *node] { served.ServeKernel(); })).detach();
  }
  return set_up.Send(BytesOf(count), descriptors);
}

// Passes on the signals that end it, and returns its wait status.
int AwaitDevices(pid_t devices, const sigset_t& signals) {
  int status = 0;
  do {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal > 0 && signal != SIGCHLD) kill(devices, SIGTERM);
  } while (waitpid(devices, &status, WNOHANG) == 0);
  return status;
}

int Main(const std::vector<std::string>& command) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int each : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, each);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  signal(SIGCHLD, SIG_DFL);
  RaiseDescriptorLimit();
  // This keeps the devices' process from inheriting a capability. If we are root it still gets
  // them, and drops them itself.
  prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);

  auto set_up = Channel::CreatePair();
  const Result<pid_t> devices = set_up.and_then([&](const auto& ends) {
    return Spawn(BesideProgram(TRINITY_DEVICES_FROM_BIN), command, std::array{ends.second.fd()},
                 /*share_streams=*/true);
  });
  if (!devices) return Complain(devices.error());
  set_up->second = {};

  // Never destroyed, since their threads wait for the kernel until we exit.
  Nodes& nodes = *new Nodes;
  std::vector<std::jthread> answerers;
  const Status made = MakeNodes(set_up->first, nodes, answerers);
  set_up->first = {};
  const int status = AwaitDevices(*devices, signals);
  answerers.clear();
  for (const auto& node : nodes) {
    if (!node->relay().AwaitErrands(kShutdownPatience)) Say("exiting although a caller is stuck");
  }
  if (!made) return Complain(made.error());
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  return Complain({EIO, "the devices' process " + DescribeEnd(status)});
}

}  // namespace
}  // namespace trinity::cuse

TRINITY_PROGRAM("trinity-cuse")

int main(int argc, char** argv) { _exit(trinity::cuse::Main({argv, argv + argc})); }
