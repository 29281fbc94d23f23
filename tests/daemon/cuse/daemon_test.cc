// What is particular to trinity-cuse: starting, stopping and dying.
#include <sched.h>
#include <sys/stat.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "ioctl/device_node.h"
#include "ioctl/stand_in.h"
#include "tests/ioctl/scripted.h"
#include "tests/system/trust/careful_allocation.h"

namespace trinity::test {
namespace {

TEST_CASE("without /dev/cuse the daemon names the module and the launcher") {
  const Outcome outcome =
      Run({"unshare", "--mount", "sh", "-c", "mount -t tmpfs none /dev && exec $0",
           StagedPath("bin/trinity-cuse")});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("modprobe cuse") && Mentions("triv2 run"));
}

TEST_CASE("without permission for /dev/cuse the daemon names the service and the launcher") {
  const Outcome outcome = Run({"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups",
                               StagedPath("bin/trinity-cuse")});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err,
             Mentions("Permission denied") && Mentions("systemctl start") && Mentions("triv2 run"));
}

TEST_CASE("a user without permission for the node is told of the group") {
  ON_EMULATOR();
  REQUIRE(chmod("/dev/triv2-0", 0660) == 0);
  const Outcome outcome = Run({"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups",
                               StagedPath("bin/triv2"), "status"});
  CHECK_THAT(outcome.err, Mentions("Permission denied; join the node's group"));
}

TEST_CASE("doctor names a control that keeps the device from running") {
  ON_EMULATOR();
  REQUIRE(RawDevice().Control(TRINITY_EMUL_RESET) == 0);
  CHECK_THAT(Triv2({"doctor"}).out, Mentions("run `triv2 control load`"));
  REQUIRE(RawDevice().Control(TRINITY_EMUL_LOAD) == 0);
  REQUIRE(RawDevice().Control(TRINITY_EMUL_SUSPEND) == 0);
  CHECK_THAT(Triv2({"doctor"}).out, Mentions("run `triv2 control resume`"));
}

TEST_CASE("a second daemon is refused, and the first keeps serving") {
  ON_EMULATOR();
  const Outcome second = Run({StagedPath("bin/trinity-cuse")});
  CHECK(second.status == 1);
  CHECK_THAT(second.err, Mentions("being served already"));
  CHECK(RawDevice().Get<uint32_t>(TRINITY_IOCTL_GET_TOPS) == 8);
}

TEST_CASE("a daemon that may write /dev links /dev/triv2, and removes it again") {
  Process daemon({StagedPath("bin/trinity-cuse")});
  REQUIRE(Eventually([] { return std::filesystem::is_character_file("/dev/triv2"); }));
  kill(daemon.pid(), SIGINT);
  CHECK(daemon.Wait().status == 0);
  CHECK_FALSE(std::filesystem::is_symlink("/dev/triv2"));
  CHECK(ListNodes().empty());
}

TEST_CASE("a daemon removes stand-ins if it may, and otherwise says how to") {
  REQUIRE(mknod("/dev/triv2-0", S_IFCHR | 0666, kNullDevice) == 0);
  CHECK_THAT(Run(AsDeployed({StagedPath("bin/trinity-cuse")})).err, Mentions("triv2 setup --undo"));
  Process daemon({StagedPath("bin/trinity-cuse")});
  CHECK(Eventually([] { return DeviceNode::Open(0).and_then(&DeviceNode::Identify).has_value(); }));
  kill(daemon.pid(), SIGTERM);
  CHECK(daemon.Wait().status == 0);
}

TEST_CASE("buffers can be had whatever vm.memfd_noexec is, where the kernel has that setting") {
  ON_EMULATOR();
  const RawDevice device;
  // The setting belongs to a pid namespace, so the machine's own stays as it is.
  const auto allocate_under = [&](const char* level) {
    std::ignore = WriteFile("/proc/sys/vm/memfd_noexec", TextBytes(level));
    return device.Send(TRINITY_IOCTL_HWMEM_ALLOC, trinity_ioctl_hwmem{.size = 1});
  };
  const char* level = GENERATE("1", "2");
  CHECK(Fork([&] {
          return unshare(CLONE_NEWPID) != 0 ? -1
                                            : Fork([&] { return allocate_under(level); }).Wait();
        }).Wait() == 0);
}

TEST_CASE("a launcher hides the daemon's nodes behind its own") {
  ON_EMULATOR("device.count=2");
  const Outcome outcome = Triv2({"run", "--", BuildPath("bin/triv2"), "status"});
  CHECK_THAT(outcome.out, Mentions("served by triv2 run") && !Mentions("triv2-1"));
}

TEST_CASE("SIGTERM answers every waiting caller, and takes the worker and the files along") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> jobs;
  jobs.emplace_back(device, kWaits).Start();
  while (jobs.size() < 20) jobs.emplace_back(device).Submit();
  kill(emulator.pid(), SIGTERM);
  for (ScriptedJob& job : jobs) CHECK(job.Wait() == ECANCELED);
  CHECK(emulator.daemon()->Wait().status == 0);
  CHECK(kill(jobs[0].stage().worker, 0) == -1);
  CHECK_FALSE(
      std::filesystem::exists(std::filesystem::path(jobs[0].stage().prof_path).parent_path()));
}

TEST_CASE("when the daemon is killed its callers get an error, and a hung worker ends") {
  ON_SCRIPTED_EMULATOR("main.prefix_profile={dir}");
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.Start();
  kill(emulator.pid(), SIGKILL);
  CHECK(job.Wait() == ECONNABORTED);
  CHECK(emulator.daemon()->Wait().status == 128 + SIGKILL);
  CHECK(device.Send(TRINITY_IOCTL_GET_VERSION, uint32_t{}) == ENOTCONN);
  const std::string worker = fmt::format("/proc/{}/exe", job.stage().worker);
  CHECK(Eventually([&] { return access(worker.c_str(), F_OK) != 0; }));
}

TEST_CASE("of the service's processes, only trinity-cuse holds a capability") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device);
  REQUIRE(job.Run() == 0);
  const auto status = [](pid_t pid) {
    return std::string(AsText(FileBytes(fmt::format("/proc/{}/status", pid))));
  };
  CHECK_THAT(status(emulator.pid()), Mentions("CapPrm:\t0000000000080000"));
  for (const pid_t pid : {emulator.devices_pid(), job.stage().worker}) {
    CHECK_THAT(status(pid), Mentions("CapPrm:\t0000000000000000"));
  }
}

TEST_CASE("aborting one connection costs that device alone") {
  ON_SCRIPTED_EMULATOR("device.count=2");
  const RawDevice first(0);
  const RawDevice second(1);
  ScriptedJob lost(first, kWaits);
  ScriptedJob spared(second, kWaits);
  lost.Start();
  spared.Start();
  Must(WriteFile("/sys/class/cuse/triv2-0/abort", TextBytes("1")));
  CHECK(lost.Wait() == ECONNABORTED);
  CHECK(Eventually([&] { return kill(lost.stage().worker, 0) != 0; }));
  CHECK(spared.Release() == 0);
  CHECK(ScriptedJob(second).Run() == 0);
}

TEST_CASE("killing the devices' process kills no caller, even one that is being given a buffer") {
  const int round = GENERATE(range(0, 5));
  ON_EMULATOR();
  const RawDevice device;
  std::array<std::optional<Fork>, 8> callers;
  for (auto& caller : callers) {
    caller.emplace([&] {
      SetUpSignalState();
      int error = 0;
      while (error == 0) error = AllocateCarefully(device.fd());
      return error;
    });
  }
  usleep(30'000 + (7000 * round));
  kill(emulator.devices_pid(), SIGKILL);
  for (auto& caller : callers) {
    const int fate = caller->Wait();
    CAPTURE(fate);
    CHECK((fate == ECONNABORTED || fate == ENOTCONN));
  }
  CHECK_THAT(emulator.daemon()->Wait().err, Mentions("the devices' process died of signal 9"));
}

// Kills the daemon as one of its threads enters the Nth such call, and returns the caller's fate.
int AllocateWhileDaemonDies(const std::string& syscall, int nth) {
  const TempDir dir;
  Process daemon({"strace", "-f", "-o", dir / "trace", "-e", "trace=" + syscall, "-e",
                  fmt::format("inject={}:signal=KILL:when={}", syscall, nth), "setpriv",
                  "--pdeathsig", "KILL", StagedPath("bin/trinity-cuse"), "--set",
                  "debug.log_level=off"});
  REQUIRE(Eventually([] { return DeviceNode::Open(0).has_value(); }));
  const int fate = Fork([] {
                     const RawDevice device;
                     SetUpSignalState();
                     return AllocateCarefully(device.fd());
                   }).Wait();
  kill(daemon.pid(), SIGKILL);
  REQUIRE(Eventually([] { return ListNodes().empty(); }));
  return fate;
}

TEST_CASE("a daemon killed at each step of the hand-over leaves its caller an error, or kills it") {
  std::set<int> fates;
  for (const std::string syscall : {"ptrace", "wait4", "pidfd_getfd", "ftruncate"}) {
    // The first success is the first N past the last step.
    for (int nth = 1, fate = -1; fate != 0 && nth < 40; ++nth) {
      fates.insert(fate = AllocateWhileDaemonDies(syscall, nth));
    }
  }
  CHECK(fates == std::set{0, EIO, ECONNABORTED, 128 + SIGKILL});
}

}  // namespace
}  // namespace trinity::test
