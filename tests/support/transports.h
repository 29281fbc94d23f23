// Gives a test case devices of its own, through the transport that TRIV2_TRANSPORT names:
// `launcher` by default; see on-transport. CMake's trinity_device_test runs a test program once
// with each. The in-process transport leaves out the cases tagged [node], which need a real
// descriptor or a second process.
#pragma once

#include <functional>
#include <memory>

#include "tests/support/process.h"
#include "tests/support/test_data.h"

// The first statement of a test case; its arguments are settings, as "section.key=value". It
// declares `emulator`. The launcher can only serve a child, so there the case runs itself again as
// one.
#define ON_EMULATOR(...)                                      \
  ::trinity::test::EmulatorUnderTest emulator({__VA_ARGS__}); \
  if (emulator.ran_in_child()) return

namespace trinity {
class InProcessDevices;
}

namespace trinity::test {

inline constexpr uid_t kDaemonUid = 61000;

bool UsesCuse();
bool UsesInProcess();

// What TRIV2_DRIVER names: `lenient` by default. A posted driver is given firmware and has its
// profiles turned on, unless the case itself sets device.driver.
std::string DriverUnderTest();

// Whether a signal can take a thread out of an ioctl that the launcher is serving.
bool IoctlsAreInterruptible();

// A copy of a built file that every user can reach, wherever the checkout is.
std::string StagedPath(const std::string& relative_to_build);

// `command` as the service runs it: an ordinary user who has CAP_SYS_PTRACE and may open /dev/cuse.
std::vector<std::string> AsDeployed(const std::vector<std::string>& command);

// Whether `condition` comes true within a time that is ample on the slowest guest.
bool Eventually(const std::function<bool()>& condition);

std::vector<pid_t> ChildrenOf(pid_t parent, const std::string& name);

class EmulatorUnderTest {
 public:
  explicit EmulatorUnderTest(std::vector<std::string> settings);
  ~EmulatorUnderTest();

  bool ran_in_child() const { return ran_in_child_; }

  // Of the program that was started, and of the process that has the devices.
  pid_t pid() const;
  pid_t devices_pid() const;
  std::string Log() const;

  // The daemon's process; null under the launcher.
  Process* daemon() const { return daemon_.get(); }

  // A folder that the emulator and every user may write. "{dir}" in a setting stands for it.
  const std::string& dir() const { return dir_; }

 private:
  void StartDaemon(std::vector<std::string> flags);
  void RunCaseUnderLauncher(std::vector<std::string> flags, uint32_t device_count);

  std::unique_ptr<TempDir> owned_dir_;
  std::string dir_;
  std::unique_ptr<Process> daemon_;
  std::shared_ptr<InProcessDevices> in_process_;
  bool ran_in_child_ = false;
};

}  // namespace trinity::test
