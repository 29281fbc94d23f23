#include "tests/support/transports.h"

#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/file.h"
#include "daemon/in_process/in_process.h"
#include "emul/settings.h"
#include "ioctl/device_node.h"
#include "tests/support/catch.h"
#include "tests/support/in_process.h"

namespace trinity::test {
namespace {

namespace fs = std::filesystem;

// Set for the run of a case under the launcher.
constexpr const char* kDirVariable = "TRIV2_TEST_EMULATOR_DIR";

std::string AsTestSpec(const std::string& name) {
  std::string spec;
  for (const char c : name) {
    if (std::string_view(",[]\\\"*~").find(c) != std::string_view::npos) spec += '\\';
    spec += c;
  }
  return spec;
}

std::string Transport() {
  const char* transport = getenv("TRIV2_TRANSPORT");
  return transport != nullptr ? transport : "launcher";
}

// From another process, since on v2 a close drops the closer's models.
void PreparePostedDriver() {
  for (const uint32_t index : ListNodes()) {
    for (const char* action : {"load", "profile-on"}) {
      REQUIRE(Triv2({"control", action, "-d", std::to_string(index)}).status == 0);
    }
  }
}

}  // namespace

std::string DriverUnderTest() {
  const char* driver = getenv("TRIV2_DRIVER");
  return driver != nullptr ? driver : "lenient";
}

bool UsesCuse() { return Transport() == "cuse"; }
bool UsesInProcess() { return Transport() == "in-process"; }

// The kernel checks the flags before it finds the pointer bad.
bool IoctlsAreInterruptible() {
  constexpr unsigned kKillableListener = SECCOMP_FILTER_FLAG_NEW_LISTENER | 1U << 5;
  return !UsesCuse() &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kKillableListener, nullptr) < 0 &&
         errno == EINVAL;
}

std::string StagedPath(const std::string& relative_to_build) {
  static const TempDir stage;
  const fs::path path = stage / relative_to_build;
  if (!fs::exists(path)) {
    fs::create_directories(path.parent_path());
    fs::copy_file(BuildPath(relative_to_build), path);
    if (relative_to_build.starts_with("bin/")) StagedPath("libexec/trinity-cuse/triv2-worker");
    if (relative_to_build == "bin/triv2") StagedPath("libexec/trinity-cuse/signal-witness");
    if (relative_to_build == "bin/trinity-cuse") StagedPath("libexec/trinity-cuse/triv2-devices");
  }
  return path;
}

std::vector<std::string> AsDeployed(const std::vector<std::string>& command) {
  // The machine's own /dev/cuse is left as it is: a private mount puts a node of ours over it.
  const std::string script = fmt::format(
      "node=/dev/cuse-$$ && cp -a /dev/cuse $node && chown {0} $node && "
      "mount --bind $node /dev/cuse && rm $node && exec setpriv --reuid {0} --regid {0} "
      "--clear-groups --inh-caps +sys_ptrace --ambient-caps +sys_ptrace \"$@\"",
      kDaemonUid);
  std::vector<std::string> words{"unshare", "--mount", "sh", "-c", script, "sh"};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

std::vector<pid_t> ChildrenOf(pid_t parent, const std::string& name) {
  std::vector<pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    pid_t pid = 0;
    pid_t its_parent = 0;
    std::string its_name;
    std::string state;
    std::ifstream(entry.path() / "stat") >> pid >> its_name >> state >> its_parent;
    if (its_parent == parent && its_name == "(" + name + ")") children.push_back(pid);
  }
  return children;
}

EmulatorUnderTest::EmulatorUnderTest(std::vector<std::string> settings) {
  const auto sets_driver = [](const std::string& each) {
    return each.starts_with("device.driver=");
  };
  const bool needs_preparing =
      DriverUnderTest() != "lenient" && std::ranges::none_of(settings, sets_driver);
  if (const char* dir = getenv(kDirVariable)) {
    dir_ = dir;
    if (needs_preparing) PreparePostedDriver();
    return;
  }
  if (needs_preparing) settings.push_back("device.driver=" + DriverUnderTest());
  owned_dir_ = std::make_unique<TempDir>();
  dir_ = owned_dir_->path();
  REQUIRE(chmod(dir_.c_str(), 0777) == 0);
  settings.insert(settings.begin(), "debug.log_dir={dir}");
  std::vector<std::string> flags;
  for (std::string& setting : settings) {
    if (const size_t at = setting.find("{dir}"); at != std::string::npos) {
      setting.replace(at, 5, dir_);
    }
    flags.insert(flags.end(), {"--set", setting});
  }
  if (UsesCuse()) {
    StartDaemon(flags);
    if (needs_preparing) PreparePostedDriver();
  } else if (UsesInProcess()) {
    // Its callers get the reasons for refusals themselves, so those are logged at a lower level.
    settings.insert(settings.begin(), "debug.log_level=info");
#ifdef TRINITY_CLIENT_ONLY
    FAIL("a 32-bit program cannot hold the devices");
#else
    in_process_ = Must(InProcessDevices::Start(Must(LoadSettings({"", settings}))));
    in_process_devices = in_process_.get();
#endif
  } else {
    RunCaseUnderLauncher(flags, Must(LoadSettings({"", settings})).device_count);
  }
}

void EmulatorUnderTest::StartDaemon(std::vector<std::string> flags) {
  flags.insert(flags.begin(), StagedPath("bin/trinity-cuse"));
  daemon_ = std::make_unique<Process>(AsDeployed(flags));
  // An open is answered only once all the nodes are there.
  const bool serving =
      Eventually([&] { return DeviceNode::Open(0) || !daemon_->ErrorsSoFar().empty(); });
  REQUIRE(daemon_->ErrorsSoFar().empty());
  REQUIRE(serving);
  // This is udev's part.
  for (const uint32_t index : ListNodes()) REQUIRE(chmod(NodePath(index).c_str(), 0666) == 0);
}

void EmulatorUnderTest::RunCaseUnderLauncher(std::vector<std::string> flags,
                                             uint32_t device_count) {
  if (Transport() == "present") {
    REQUIRE(Triv2({"setup", "--count", std::to_string(device_count)}).status == 0);
  }
  if (Transport() != "launcher") flags.insert(flags.end(), {"--nodes", Transport()});
  flags.insert(flags.begin(), "run");
  flags.insert(flags.end(), {"--", fs::read_symlink("/proc/self/exe"),
                             AsTestSpec(Catch::getResultCapture().getCurrentTestName())});
  // The program must be the command itself, for the launcher to see that it needs qemu.
  flags.insert(flags.begin(),
               {"env", fmt::format("{}={}", kDirVariable, dir_), BuildPath("bin/triv2")});
  const Outcome outcome = Run(flags);
  ran_in_child_ = true;
  constexpr int kSkipStatus = 77;
  if (outcome.status == kSkipStatus) return Skip(outcome.err);
  INFO(outcome.out << outcome.err << "The emulator's log:\n" << Log());
  const bool passed =
      outcome.status == 0 && outcome.out.find("All tests passed") != std::string::npos;
  CHECK(passed);
  // What a case prints itself comes between Catch2's first line and its closing rule.
  const size_t start = outcome.out.find('\n') + 1;
  if (passed) fmt::print("{}", outcome.out.substr(start, outcome.out.rfind("\n====") + 1 - start));
}

EmulatorUnderTest::~EmulatorUnderTest() {
  in_process_devices = nullptr;
  if (!daemon_ || daemon_->pid() == 0) return;
  kill(daemon_->pid(), SIGTERM);
  const Outcome outcome = daemon_->Wait();
  INFO(outcome.err << Log());
  CHECK(outcome.status == 0);
  if (std::uncaught_exceptions() != 0) fmt::print("The daemon's log:\n{}", Log());
}

pid_t EmulatorUnderTest::pid() const {
  if (in_process_) return getpid();
  return daemon_ ? daemon_->pid() : getppid();
}

pid_t EmulatorUnderTest::devices_pid() const {
  return daemon_ ? ChildrenOf(pid(), "triv2-devices").at(0) : pid();
}

std::string EmulatorUnderTest::Log() const {
  const std::string path = dir_ + (UsesCuse() ? "/trinity-cuse.log" : "/triv2.log");
  return std::string(AsText(ReadFile(path, uint64_t{1} << 30).value_or(Bytes())));
}

}  // namespace trinity::test
