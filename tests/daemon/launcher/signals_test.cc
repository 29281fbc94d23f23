// Signals and job control: the launcher should look like its command.
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "daemon/proc_file.h"
#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

// Its pid is also that of its process group.
Words AsGroupLeader(const Words& command) {
  return Join({"setsid", "env", "--default-signal=INT"}, command);
}

bool Prints(const Process& process, const std::string& text) {
  return Eventually([&] { return process.OutputSoFar().size() >= text.size(); }) &&
         process.OutputSoFar() == text;
}

// Whether the launcher's main thread is waiting for signals, and so has dealt with all that came.
bool IsAsleepWithoutSignals(pid_t launcher) {
  ProcFile status;
  ProcFile call;
  return ProcNumber(Must(status.Read(launcher, "status")), "ShdPnd", 16) == 0 &&
         Must(call.Read(launcher, "syscall")).starts_with(fmt::format("{} ", SYS_rt_sigtimedwait));
}

// Returns the signal that stopped it, or 0 if none does.
int AwaitStop(const Process& process) {
  siginfo_t change{};
  Eventually([&] {
    return waitid(P_PID, process.pid(), &change, WSTOPPED | WNOHANG) != 0 || change.si_pid != 0;
  });
  return change.si_status;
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

TEST_CASE("the launcher says what it is waiting for, and an interrupt ends that") {
  const std::string deafness = GENERATE("", "trap '' TERM; ");
  Process launcher(Shell(deafness + "sleep 600 & echo $!"));
  REQUIRE(Eventually([&] { return !launcher.ErrorsSoFar().empty(); }));
  const pid_t sleeper = std::stoi(launcher.OutputSoFar());
  CHECK_THAT(launcher.ErrorsSoFar(), Mentions(fmt::format("waiting for sleep[{}]", sleeper)));
  kill(launcher.pid(), SIGINT);
  CHECK(launcher.Wait().status == 0);
  CHECK(kill(sleeper, 0) != 0);
}

TEST_CASE("the interrupt that ends a shell also ends the launcher, despite its background job") {
  Process launcher(Join({"env", "--default-signal=INT"}, Shell("sleep 600 & echo up; wait")));
  REQUIRE(Eventually([&] { return launcher.OutputSoFar() == "up\n"; }));
  kill(launcher.pid(), SIGINT);
  CHECK(launcher.Wait().status == 128 + SIGINT);
}

TEST_CASE("a signal arrives once, whether it is sent to the launcher or to its process group") {
  // With setsid the command leaves the group, and would have led it without the launcher.
  Process launcher(AsGroupLeader(Shell(GENERATE("exec $0 signals", "exec setsid $0 signals"))));
  const int number = GENERATE(SIGINT, SIGRTMIN);
  std::string expected = "up";
  for (const int sign : {-1, 1, -1, -1}) {
    REQUIRE(Prints(launcher, expected));
    kill(sign * launcher.pid(), number);
    expected += '.';
    // Two of one kind that are pending together count as one.
    REQUIRE(Eventually([&] { return IsAsleepWithoutSignals(launcher.pid()); }));
  }
  kill(launcher.pid(), SIGRTMIN + 1);
  CHECK(launcher.Wait().out == expected);
}

TEST_CASE("an orphan that handles the group's interrupt gets it once, and may finish") {
  Process launcher(AsGroupLeader(
      Shell("sh -c 'trap \"echo begun; sleep 0.8; echo done; exit\" INT; echo up; "
            "while :; do sleep 0.02; done' 2>&- | env --ignore-signal=INT,TERM cat; true")));
  REQUIRE(Prints(launcher, "up\n"));
  kill(-launcher.pid(), SIGINT);
  CHECK(launcher.Wait().out == "up\nbegun\ndone\n");
}

TEST_CASE("a second interrupt ends an orphan that handles the first and goes on") {
  Process launcher(
      Shell("env --default-signal=INT sh -c 'trap \"echo no\" INT; echo up; "
            "while :; do sleep 0.02; done' &"));
  REQUIRE(Eventually([&] { return !launcher.ErrorsSoFar().empty(); }));
  REQUIRE(Prints(launcher, "up\n"));
  kill(launcher.pid(), SIGINT);
  REQUIRE(Prints(launcher, "up\nno\n"));
  kill(launcher.pid(), SIGINT);
  CHECK(launcher.Wait().status == 0);
}

TEST_CASE("the launcher stops when its command does, and goes on when either is continued") {
  Process launcher(Shell("echo $$; kill -STOP $$; $0 version"));
  REQUIRE(AwaitStop(launcher) == SIGSTOP);
  const pid_t command = std::stoi(launcher.OutputSoFar());
  kill(GENERATE(true, false) ? launcher.pid() : command, SIGCONT);
  CHECK(launcher.Wait().out == fmt::format("{}\n{}", command, kVersion));
}

TEST_CASE("the children of a stopped command are still served") {
  CHECK(Run(Shell("(until grep -q stopped /proc/$PPID/status; do sleep 0.01; done; $0 version; "
                  "kill -CONT $$) & kill -STOP $$; echo on"))
            .out == kVersion + "on\n");
}

}  // namespace
}  // namespace trinity::test
