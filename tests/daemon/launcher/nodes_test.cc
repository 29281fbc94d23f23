// The kinds of nodes, and `triv2 setup`.
#include <sys/syscall.h>

#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

// Each job's SIGCHLD can interrupt the shell's next stat, if that is trapped.
const std::string kCountFiles =
    "n=0; for f in /usr/include/*.h; do if [ -f \"$f\" ]; then true & n=$((n+1)); fi; done; wait; "
    "echo $n";

Words NodesOfKind() { return {"--nodes", GENERATE("private", "trapped")}; }

TEST_CASE("signals do not make a command's calls on other files fail") {
  if (!HasUserNamespaces()) return;
  const std::string alone = Run({"dash", "-c", kCountFiles}).out;
  REQUIRE(std::stoi(alone) > 50);
  const Words run{StagedPath("bin/triv2"), "run", "--", "dash", "-c", kCountFiles};
  for (const Words& command : {run, AsOrdinaryUser(run)}) {
    const Outcome outcome = Run(command);
    CHECK(outcome.out == alone);
    CHECK(outcome.err.empty());
  }
}

TEST_CASE("a container has trapped nodes and a warning, until triv2 setup") {
  if (!HasRoot()) return;
  const Outcome before = Run(InContainer("$1 run -- $0 version; $1 doctor --json"));
  CHECK_THAT(before.out, Mentions(kVersion) && Mentions("\"nodes\": \"trapped\""));
  CHECK_THAT(before.err, Mentions("EINTR") && Mentions("`triv2 setup`"));
  CHECK(std::ranges::count(before.err, '\n') == 1);

  const Outcome after = Run(InContainer(
      "$1 setup >/dev/null; $1 run -- dash -c \"$2\"; "
      "setpriv --reuid=61001 --regid=61001 --clear-groups $1 run -- $0 types; $1 doctor --json",
      {kCountFiles}));
  CHECK_THAT(after.out, Mentions(Run({"dash", "-c", kCountFiles}).out + "char " + kVersion) &&
                            Mentions("\"nodes\": \"present\""));
  CHECK(after.err.empty());
}

TEST_CASE("stand-ins serve only the count that they were made for, and can be undone") {
  if (!HasRoot()) return;
  const Outcome outcome = Run(InContainer(
      "$1 setup --count 2 >/dev/null; ls /dev | grep triv; "
      "$1 run --nodes present --set device.count=2 -- $0 version; ! $1 run --nodes present true; "
      "! $1 status; $1 setup --undo >/dev/null; ! ls /dev | grep triv"));
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "triv2\ntriv2-0\ntriv2-1\n" + kVersion);
  CHECK_THAT(outcome.err, Mentions("stand-ins for exactly 1 device") &&
                              Mentions("only a stand-in") && Mentions("triv2 run --"));
}

TEST_CASE("triv2 setup leaves a real node alone, and needs root") {
  if (!HasRoot()) return;
  const Outcome outcome = Run(InContainer(
      "! setpriv --reuid=61001 --regid=61001 --clear-groups $1 setup; mknod /dev/triv2-0 c 1 5; "
      "! $1 setup; $1 setup --undo >/dev/null; stat -c %T /dev/triv2-0"));
  CHECK(outcome.out == "5\n");
  CHECK_THAT(outcome.err, Mentions("run this as root") && Mentions("is no stand-in"));
}

TEST_CASE("a static program opens the node by any path and call, and from a thread") {
  if (!HasUserNamespaces()) return;
  CHECK(Run(Shell("$0 every-way", NodesOfKind())).out == Times(6, kVersion));
}

TEST_CASE("an open is a character device at all times, and lasts until its last close") {
  if (!HasUserNamespaces()) return;
  const std::string refused = std::to_string(GENERATE(SYS_kcmp, SYS_pidfd_getfd));
  CHECK(Run(On(refused, Shell("$0 types; $0 opens", NodesOfKind()))).out ==
        Times(2, "char " + kVersion) + "1 " + Times(4, "2 2 1 "));
}

TEST_CASE("ordinary tools see a character device") {
  if (!HasUserNamespaces()) return;
  const Outcome outcome = Run(Shell(
      "test -c /dev/triv2 -a -w /dev/triv2-1 -a ! -x /dev/triv2-1 -a ! -e /dev/triv2-2 && "
      "stat -c %F /dev/triv2-1 && realpath -e /dev/triv2-0 && ls -l /dev/triv2-0 | cut -c1-10 && "
      "stat -f -c %T /dev/triv2-0",
      Join(NodesOfKind(), {"--set", "device.count=2"})));
  CHECK(outcome.out == "character special file\n/dev/triv2-0\ncrw-rw-rw-\ntmpfs\n");
  CHECK(outcome.err.empty());
}

TEST_CASE("other files and ioctls pass through") {
  if (!HasUserNamespaces()) return;
  const Words nodes = NodesOfKind();
  CHECK(Run(Shell("exec 3</dev/triv2; $0 other-files; $0 inherited 3</dev/null", nodes)).out ==
        "3 ENOTTY ENOENT ENOENT EFAULT ENOTTY ");
  const TempDir dir;
  const std::string file = dir.Write("triv2-0", "only a file");
  CHECK(Run(Shell(fmt::format("cat {0}; $0 inherited 3<{0}", file), nodes)).out ==
        "only a fileENOTTY ");
}

TEST_CASE("a private /dev has the nodes beside all that the machine's has") {
  if (!HasUserNamespaces()) return;
  const Outcome outcome = Run(Shell(
      "ls /dev | grep triv; $0 buffers; $0 not-dumpable; head -c1 /dev/zero | wc -c; "
      "script -qec 'test -t 0' /dev/null && echo terminal; touch /dev/new 2>&- || echo read-only",
      {"--private-dev", "--set", "device.count=2"}));
  CHECK(outcome.out ==
        "triv2\ntriv2-0\ntriv2-1\nok EINVAL EINVAL EBADF " + kVersion + "1\nterminal\nread-only\n");
  CHECK(Run(Shell("ls /dev | grep -v triv")).out == Run({"ls", "-I", "triv*", "/dev"}).out);
}

TEST_CASE("root keeps its power over other users' files where it needs a user namespace") {
  if (!HasRoot() || !HasUserNamespaces()) return;
  const TempDir dir;
  const Outcome outcome =
      Run({"setpriv", "--bounding-set=-sys_admin", BuildPath("bin/triv2"), "run", "--", "sh", "-c",
           "chown 61001 $0 && stat -c %u $0", dir.path()});
  CHECK(outcome.out == "61001\n");
  CHECK(outcome.err.empty());
}

}  // namespace
}  // namespace trinity::test
