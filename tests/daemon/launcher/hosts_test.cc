// Older kernels, containers, and hosts on which the launcher cannot work.
#include <sys/syscall.h>

#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

TEST_CASE("buffers work, and read-only ones are refused, in a container") {
  CHECK(Run(On("docker", Shell("$0 buffers", {"--nodes", "trapped"}))).out ==
        "ok EINVAL EINVAL EBADF ");
}

TEST_CASE("before Linux 5.19, a call that a signal restarts takes effect once") {
  const std::string way = GENERATE("ids-restarted", "ids-repeated");
  CHECK(Run(On("linux-5.15", Shell("CALLS=5000 $0 " + way))).out == "5000 ");
}

TEST_CASE("where the launcher cannot work it names the cause, and so does the doctor") {
  const auto [host, cause] = GENERATE(table<std::string, std::string>({
      {"gvisor", "no seccomp user notification"},
      {"wsl2-mirrored", "another program already listens"},
      {std::to_string(SYS_seccomp), "must allow the seccomp call"},
  }));
  const Outcome outcome = Run(On(host, Shell("true")));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions(cause) && !Mentions("Linux 5."));
  CHECK_THAT(Run(On(host, {BuildPath("bin/triv2"), "doctor"})).out, Mentions(cause));
}

TEST_CASE("a private /dev that was asked for and is not possible is an error") {
  const Outcome outcome = Run(On("docker", Shell("true", {"--nodes", "private"})));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("a private /dev is not possible here"));
}

TEST_CASE("infer and profile need no seccomp, no other process, no inotify and no folder") {
  const TempDir dir;
  const std::string example = SourcePath("examples/shapes/");
  Words triv2{"env", "TMPDIR=/no/such/folder", BuildPath("bin/triv2")};
  triv2 = On("gvisor", On("docker", On(std::to_string(SYS_inotify_init1), triv2)));
  const Outcome inferred =
      Run(Join(triv2, {"infer", "--output-dir", dir.path(), example + "model.tflite",
                       example + "samples/star.png"}));
  CHECK(inferred.err.empty());
  CHECK(FileBytes(dir / "output0.bin") == FileBytes(example + "cases/star/output0.bin"));
  CHECK_THAT(Run(Join(triv2, {"profile", example + "model.tflite"})).out, Mentions("cycles"));
}

}  // namespace
}  // namespace trinity::test
