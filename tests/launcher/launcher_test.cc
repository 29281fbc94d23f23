// What is particular to `triv2 run`. Where the tests run as root, the launcher does not.
#include <sys/syscall.h>

#include <csignal>

#include "base/file.h"
#include "tests/support/catch.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

using Words = std::vector<std::string>;

const std::string& Probe() {
  static const std::string path = StagedPath("tests/launcher_probe");
  return path;
}

Words Join(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words Launcher(const Words& arguments) {
  const Words user{"setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"};
  return Join(Join(geteuid() == 0 ? user : Words(), {StagedPath("bin/triv2"), "run"}), arguments);
}

// In the script, $0 is the probe and $1 is triv2.
Words Shell(const std::string& script, const Words& flags = {}) {
  return Launcher(Join(flags, {"--", "sh", "-c", script, Probe(), StagedPath("bin/triv2")}));
}

Outcome RunWithout(long syscall_number, const Words& arguments) {
  return Run(
      Join({Probe(), "without", std::to_string(syscall_number), BuildPath("bin/triv2"), "run"},
           arguments));
}

std::string Times(int count, const std::string& text) {
  return count == 0 ? "" : text + Times(count - 1, text);
}

const std::string kVersion = "3020000 ";

TEST_CASE("a static program opens the node by any path and call, and from a thread") {
  CHECK(Run(Launcher({"--", Probe(), "every-way"})).out == Times(6, kVersion));
}

TEST_CASE("children and orphans have the device, and an open one survives exec") {
  const Outcome outcome =
      Run(Shell("$0 version; exec 3<>/dev/triv2-0; (sleep 0.2; $0 inherited) & exit 7"));
  CHECK(outcome.out == Times(2, kVersion));
  CHECK(outcome.status == 7);
}

TEST_CASE("ordinary tools see a character device") {
  const Outcome outcome = Run(Shell(
      "test -c /dev/triv2 -a -w /dev/triv2-1 -a ! -x /dev/triv2-1 -a ! -e /dev/triv2-2 && "
      "stat -c %F /dev/triv2-1 && realpath -e /dev/triv2-0 && ls -l /dev/triv2-0 | cut -c1-10",
      {"--set", "device.count=2"}));
  CHECK(outcome.out == "character special file\n/dev/triv2-0\ncrw-rw-rw-\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("other files and ioctls pass through") {
  CHECK(Run(Shell("exec 3</dev/triv2; $0 other-files")).out == "3 ENOTTY ENOENT ENOENT EFAULT ");
  const TempDir dir;
  CHECK(Run(Launcher({"--", "cat", dir.Write("triv2-0", "only a file")})).out == "only a file");
}

TEST_CASE("the command gets its arguments, descriptors, limits and signal mask untouched") {
  const std::string script =
      "printf '[%s]' \"$@\"; ls /proc/self/fd; ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status";
  const Words report{"sh", "-c", script, "sh", "", "--set", "--", "a b", "[x,y]"};
  CHECK(Run(Launcher(Join({"--"}, report))).out == Run(report).out);
}

TEST_CASE("the launcher exits as its command does") {
  CHECK(Run(Shell("exit 42")).status == 42);
  CHECK(Run(Shell("kill -USR1 $$")).status == 128 + SIGUSR1);
  const Outcome missing = Run(Launcher({"--", "/no/such/program"}));
  CHECK(missing.status == 127);
  CHECK_THAT(missing.err, Mentions("cannot run /no/such/program"));
  CHECK(Run(Launcher({"--", "/etc/passwd"})).status == 126);
}

TEST_CASE("signals to the launcher reach the command") {
  Process launcher(
      Shell("trap 'echo hup' HUP; trap 'exit 5' TERM; echo up; while :; do sleep 0.02; done"));
  REQUIRE(Eventually([&] { return launcher.OutputSoFar() == "up\n"; }));
  kill(launcher.pid(), SIGHUP);
  REQUIRE(Eventually([&] { return launcher.OutputSoFar() == "up\nhup\n"; }));
  kill(launcher.pid(), SIGTERM);
  CHECK(launcher.Wait().status == 5);
}

TEST_CASE("once the command has ended, SIGTERM reaches what it left running") {
  Process launcher(
      Shell("(while kill -0 $$ 2>&-; do sleep 0.01; done; echo alone; exec sleep 600) &"));
  REQUIRE(Eventually([&] { return launcher.OutputSoFar() == "alone\n"; }));
  kill(launcher.pid(), SIGTERM);
  CHECK(launcher.Wait().status == 0);
}

TEST_CASE("an inner launcher uses the outer device, and refuses settings that conflict") {
  const Words flags{"--set", "main.resv_mem_size=1M"};
  CHECK(Run(Shell("$1 run --set main.resv_mem_size=1024K -- $0 version", flags)).out == kVersion);
  const Outcome conflict = Run(Shell("$1 run --set device.tops=2 -- $0 version", flags));
  CHECK(conflict.status == 1);
  CHECK_THAT(conflict.err, Mentions("device.tops is \"2\" here, but \"8\""));
}

TEST_CASE("variables that an inner launcher inherits agree with the outer one") {
  const TempDir dir;
  const Outcome outcome =
      Run(Join({"env", "-C", dir.path(), "NE_NUM_THREADS=1", "NE_PREFIX_SHARE=relative"},
               Shell("cd /; $1 run -- $0 version", {"--set", "main.num_threads=2"})));
  CHECK(outcome.out == kVersion);
}

TEST_CASE("each --fault adds a rule to those of the settings") {
  const Words flags{"--set", "fault.rules=GET_VERSION:EIO,nth=1", "--fault",
                    "get_version: EBUSY, nth=3"};
  CHECK(Run(Shell("$0 version; $0 version; $0 version", flags)).out ==
        "EIO " + kVersion + "EBUSY ");
  CHECK_THAT(Run(Shell("true", {"--fault", "OPEN:EIO"})).err, Mentions("fault rule \"OPEN:EIO\""));
}

TEST_CASE("bad settings are refused before the command starts") {
  const auto [setting, cause] = GENERATE(table<std::string, std::string>({
      {"device.colour=red", "unknown setting"},
      {"fault.rules=RUN_INPUT:hang,device=1", "device.count is 1"},
      {"device.backend=mrpsim", "mrpsim.library must name"},
      {"main.prefix_profile=/dev/null/x", "main.prefix_profile: cannot make"},
      {"debug.log_dir=/dev/null/x", "debug.log_dir"},
  }));
  const Outcome outcome = Run(Shell("echo started", {"--set", setting}));
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, Mentions(cause));
}

TEST_CASE("buffers work, and read-only ones are refused, in a container without pidfd_getfd") {
  CHECK(RunWithout(SYS_pidfd_getfd, {"--", Probe(), "buffers"}).out == "ok EINVAL EINVAL EBADF ");
}

TEST_CASE("a network runs with the calls refused that Docker's default profile refuses") {
  Words command;
  for (const long refused : {SYS_pidfd_getfd, SYS_kcmp, SYS_unshare, SYS_mount, SYS_setns}) {
    command = Join(command, {Probe(), "without", std::to_string(refused)});
  }
  const TempDir dir;
  const std::string example = SourcePath("examples/shapes/");
  REQUIRE(Run(Join(command, {BuildPath("bin/triv2"), "infer", "--output-dir", dir.path(),
                             example + "model.tflite", example + "cases/star/input0.bin"}))
              .status == 0);
  CHECK(FileBytes(dir / "output0.bin") == FileBytes(example + "cases/star/output0.bin"));
}

TEST_CASE("the launcher runs gdb and strace, and runs under them") {
  const Words tracer = GENERATE(Words{"strace", "-f", "-o", "/dev/null"},
                                Words{"gdb", "-nx", "-batch", "-ex", "break main", "-ex", "run",
                                      "-ex", "continue", "--args"});
  const Words launcher{BuildPath("bin/triv2"), "run", "--"};
  const Words probe{Probe(), "buffers"};
  CHECK_THAT(Run(Join(Join(launcher, tracer), probe)).out, Mentions("ok EINVAL EINVAL EBADF"));
  // LeakSanitizer cannot work in a traced process.
  const Words traced = Join({"env", "ASAN_OPTIONS=detect_leaks=0"}, Join(tracer, launcher));
  CHECK_THAT(Run(Join(traced, probe)).out, Mentions("ok EINVAL EINVAL EBADF"));
}

TEST_CASE("Yama's scope 1 lets the launcher reach orphans, and scope 2 is named", "[.yama]") {
  const auto set_scope = [](const char* scope) {
    Must(WriteFile("/proc/sys/kernel/yama/ptrace_scope", TextBytes(scope)));
  };
  set_scope("1");
  CHECK(Run(Shell("$0 buffers; (sleep 0.5; $0 buffers) &")).out ==
        Times(2, "ok EINVAL EINVAL EBADF "));
  set_scope("2");
  CHECK_THAT(Run(Shell("true")).err, Mentions("ptrace_scope must be 0 or 1"));
}

TEST_CASE("where the launcher cannot work it says why") {
  CHECK_THAT(RunWithout(SYS_seccomp, {"--", "true"}).err, Mentions("must allow the seccomp call"));
  CHECK_THAT(RunWithout(SYS_process_vm_readv, {"--", "true"}).err, Mentions("ptrace_scope"));
  CHECK_THAT(RunWithout(SYS_unshare, {"--private-dev", "--", "true"}).err,
             Mentions("leave it out"));
}

TEST_CASE("with --private-dev the nodes are really there, beside the system's own") {
  if (Run({"unshare", "--map-root-user", "--mount", "true"}).status != 0) {
    return Skip("allow user namespaces, which --private-dev needs");
  }
  const Outcome outcome =
      Run(Shell("ls /dev | grep triv; $0 every-way; $0 buffers; head -c1 /dev/zero | wc -c",
                {"--private-dev", "--set", "device.count=2"}));
  CHECK(outcome.out ==
        "triv2\ntriv2-0\ntriv2-1\n" + Times(6, kVersion) + "ok EINVAL EINVAL EBADF 1\n");
  CHECK(Run(Launcher({"--private-dev", "--", Probe(), "not-dumpable"})).out == kVersion);
}

TEST_CASE("without a device the tools name the way forward") {
  if (access("/dev/triv2-0", F_OK) == 0) return Skip("stop trinity-cuse.service");
  CHECK_THAT(Triv2({"status"}).err, Mentions("triv2 run --") && Mentions("trinity-cuse.service"));
}

}  // namespace
}  // namespace trinity::test
