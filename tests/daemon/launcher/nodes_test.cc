// The kinds of nodes, and `triv2 setup`.
#include <sys/syscall.h>

#include <filesystem>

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

const std::string kAsUser = "setpriv --reuid=61001 --regid=61001 --clear-groups ";

TEST_CASE("an ordinary user in a container is refused, until triv2 setup") {
  if (!HasRoot()) return;
  const Outcome before =
      Run(InContainer(fmt::format("! {0} $1 run -- echo started; ! {0} $1 doctor", kAsUser)));
  CHECK(before.status == 0);
  CHECK_THAT(before.out, !Mentions("started") && Mentions("to mend it: run `triv2 setup`"));
  CHECK_THAT(before.err, Mentions("`triv2 setup`") && Mentions("`--nodes trapped`"));

  const Outcome after =
      Run(InContainer("$1 setup >/dev/null; " + kAsUser + "$1 run -- $0 types; $1 doctor --json"));
  CHECK_THAT(after.out, Mentions("char " + kVersion) && Mentions("\"nodes\": \"present\""));
  CHECK(after.err.empty());
}

TEST_CASE("root in a container gets stand-ins for as long as its command runs") {
  if (!HasRoot()) return;
  const Outcome outcome = Run(InContainer(
      "before=$(ls -A /dev); $1 run -- dash -c \"$2\"; $1 run -- $0 types; $1 doctor >/dev/null; "
      "test \"$(ls -A /dev)\" = \"$before\"",
      {kCountFiles}));
  CHECK(outcome.status == 0);
  CHECK(outcome.out == Run({"dash", "-c", kCountFiles}).out + Times(2, "char " + kVersion));
  CHECK(outcome.err.empty());
}

TEST_CASE("launchers that share a /dev each see their own number of nodes, and put it back") {
  if (!HasRoot()) return;
  const Outcome outcome =
      Run(InContainer("$1 setup --count 2 >/dev/null; for n in 1 3 1 2 3 1; do "
                      "$1 run --set device.count=$n -- sh -c \"$2\" $0 $n & done; wait; ls -A /dev "
                      "| grep 'tri\\|stand'",
                      {"sleep 0.1; test $(ls /dev/triv2-* | wc -l) = $1 && $0 version"}));
  CHECK(outcome.out == Times(6, kVersion) + "triv2\ntriv2-0\ntriv2-1\n");
}

TEST_CASE("the next launcher removes the stand-ins of a killed one, and never a real node") {
  if (!HasRoot()) return;
  const Outcome outcome = Run(InContainer(
      "! $1 run -- sh -c 'kill -KILL $PPID'; test -c /dev/triv2-0; $1 run -- $0 version; "
      "mknod /dev/triv2-0 c 1 5; ! $1 run -- echo started; stat -c %T /dev/triv2-0"));
  CHECK(outcome.out == kVersion + "5\n");
  CHECK_THAT(outcome.err, Mentions("is no stand-in"));
}

TEST_CASE("the package has stand-ins while it is installed without its service") {
  if (!HasRoot()) return;
  // The scripts' other steps would change the machine.
  const TempDir path;
  for (const char* name : {"systemd-sysusers", "deb-systemd-helper", "chmod", "rm"}) {
    std::filesystem::create_symlink("/bin/true", path / name);
  }
  std::filesystem::create_symlink(StagedPath("bin/triv2"), path / "triv2");
  const Outcome outcome = Run(InContainer(
      "PATH=$2:$PATH; sh $3/postinst configure; " + kAsUser +
          "$1 run -- $0 version; "
          "$1 setup --count 2 >/dev/null; sh $3/prerm upgrade; sh $3/postinst configure; "
          "ls /dev/triv2-1; sh $3/prerm remove; ! ls /dev | grep triv",
      {path.path(), SourcePath("packaging/debian")}));
  CHECK(outcome.status == 0);
  CHECK(outcome.out == kVersion + "/dev/triv2-1\n");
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
      {"--nodes", "private", "--set", "device.count=2"}));
  CHECK(outcome.out ==
        "triv2\ntriv2-0\ntriv2-1\nok EINVAL EINVAL EBADF " + kVersion + "1\nterminal\nread-only\n");
  CHECK(Run(Shell("ls /dev | grep -v triv")).out == Run({"ls", "-I", "triv*", "/dev"}).out);
}

TEST_CASE("find sees the types of the files in a private /dev") {
  if (!HasRoot() || !HasUserNamespaces()) return;
  const auto list = [](const char* type) {
    return fmt::format("find /dev -maxdepth 1 -type {} ! -name 'triv2*' ! -name ptmx | sort", type);
  };
  const Words as_root{BuildPath("bin/triv2"), "run", "--nodes", "private", "--", "sh", "-c"};
  for (const char* type : {"c", "b", "f", "d"}) {
    CHECK(Run(Join(as_root, {list(type)})).out == Run({"sh", "-c", list(type)}).out);
  }
  CHECK(Run(Join(as_root, {kAsUser + "script -qec 'test -t 0' /dev/null"})).status == 0);
  CHECK(Run(Shell(list("c") + "; find /dev -type c -name triv2-0", {"--nodes", "private"})).out ==
        Run({"sh", "-c", list("c")}).out + "/dev/triv2-0\n");
}

TEST_CASE("the launcher keeps no copy of an open, however many calls it has made") {
  if (!HasUserNamespaces()) return;
  CHECK(Run(Shell("$0 lock-after-close")).out == Times(16, kVersion) + "free");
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
