// What is particular to `triv2 run`. Where the tests run as root, the launcher does not.
#include <bit>
#include <csignal>
#include <filesystem>

#include "base/file.h"
#include "daemon/launcher/listener.h"
#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

TEST_CASE("children and orphans have the device, and an open one survives exec") {
  const Outcome outcome =
      Run(Shell("$0 version; exec 3<>/dev/triv2-0; (sleep 0.2; $0 inherited) & exit 7"));
  CHECK(outcome.out == Times(2, kVersion));
  CHECK(outcome.status == 7);
}

TEST_CASE("the command gets its arguments, descriptors, limits and signal mask untouched") {
  const std::string script =
      "printf '[%s]' \"$@\"; ls /proc/self/fd; ulimit -n; grep -E 'Sig(Blk|Ign)' /proc/self/status";
  const Words report{"sh", "-c", script, "sh", "", "--set", "--", "a b", "[x,y]"};
  const Words start = GENERATE(Words{"env"}, Words{"env", "--ignore-signal=PIPE,CHLD"},
                               Words{"sh", "-c", "ulimit -Sn 99; exec \"$@\" <&- 2>&-", "sh"});
  CHECK(Run(Join(start, Launcher(Join({"--"}, report)))).out == Run(Join(start, report)).out);
}

TEST_CASE("the launcher exits as its command does") {
  CHECK(Run(Shell("exit 42")).status == 42);
  CHECK(Run(Shell("kill -USR1 $$")).status == 128 + SIGUSR1);
  const Outcome missing = Run(Launcher({"--", "/no/such/program"}));
  CHECK(missing.status == 127);
  CHECK_THAT(missing.err, Mentions("cannot run /no/such/program"));
  CHECK(Run(Launcher({"--", "/etc/passwd"})).status == 126);
}

TEST_CASE("the other end of a pipe sees the command close it") {
  const TempDir dir;
  const std::string fd = GENERATE("1", "3");
  // The command ends only after the reader has seen the end of its input.
  const std::string script = fmt::format(
      "mkfifo pipe; {{ cat pipe; touch seen; }} & exec \"$0\" run -- sh -c "
      "'echo sent >&{0}; exec {0}>&-; until [ -e seen ]; do sleep 0.01; done' {0}>pipe",
      fd);
  const Outcome outcome =
      Run({"env", "-C", dir.path(), "timeout", "30", "sh", "-c", script, BuildPath("bin/triv2")});
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "sent\n");
}

TEST_CASE("a report can still go to the launcher's own output") {
  CHECK_THAT(Triv2({"run", "--check-report", "/dev/stdout", "--", "true"}).out,
             Mentions("\"findings\""));
}

// An exec by another thread ends the call, and gives the new program the caller's thread id.
TEST_CASE("no answer is written for a call that no longer waits, however recent it is") {
  const launcher::Filter filter_without_calls;
  const launcher::Trap trap(filter_without_calls, 1, ForeignThread(gettid()), false, 0, {});
  uint32_t memory = 0;
  CHECK(!trap.Write(std::bit_cast<uint64_t>(&memory), BytesOf(uint32_t{1})));
  CHECK(memory == 0);
}

TEST_CASE("the next launcher removes the profile folder of a killed one, and not of a live one") {
  const TempDir dir;
  const Words in_dir{"env", "TMPDIR=" + dir.path(), BuildPath("bin/triv2"), "run", "--"};
  const Words profile_and_wait =
      Join(in_dir, {"sh", "-c", "\"$0\" profile \"$1\" >/dev/null && echo up && exec sleep 600",
                    BuildPath("bin/triv2"), SourcePath("examples/shapes/model.tflite")});
  const auto count_folders = [&] {
    return std::distance(std::filesystem::directory_iterator(dir.path()), {});
  };
  const Process live(profile_and_wait);
  {
    const Process killed(profile_and_wait);
    REQUIRE(Eventually([&] { return live.OutputSoFar() + killed.OutputSoFar() == "up\nup\n"; }));
  }
  CHECK(count_folders() == 2);
  CHECK(Run(Join(in_dir, {"true"})).status == 0);
  CHECK(count_folders() == 1);
}

TEST_CASE("a call whose memory is slow to come holds up no other") {
  if (!HasRoot()) return;
  CHECK(Run({"timeout", "-s", "KILL", "30", BuildPath("bin/triv2"), "run", "--nodes",
             GENERATE("private", "trapped"), "--", Probe(), "stalled-pages"})
            .out == Times(3, kVersion));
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
  CHECK_THAT(Run(Shell("true", {"--nodes", "trapped"})).err,
             Mentions("ptrace_scope must be 0 or 1"));
  // A user has every capability over a namespace of their own.
  CHECK(Run(Shell("$0 version")).out == kVersion);
}

TEST_CASE("without a device the tools name the way forward") {
  if (access("/dev/triv2-0", F_OK) == 0) return Skip("stop trinity-cuse.service");
  CHECK_THAT(Triv2({"status"}).err, Mentions("triv2 run --") && Mentions("trinity-cuse.service"));
}

}  // namespace
}  // namespace trinity::test
