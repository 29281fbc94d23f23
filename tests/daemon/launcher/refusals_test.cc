// When the system says no, a program ends with status 1 and the true cause.
#include <filesystem>

#include "tests/daemon/launcher/commands.h"

namespace trinity::test {
namespace {

// The example and a folder for outputs, where any user can reach them.
class Workplace : public TempDir {
 public:
  Workplace() {
    std::filesystem::permissions(path(), std::filesystem::perms::all);
    for (const char* name : {"model.tflite", "samples/star.png"}) {
      std::filesystem::copy(SourcePath("examples/shapes/") + name, path());
    }
  }

  // In the script, $0 is the probe and $1 is triv2.
  Words Script(const std::string& script) const {
    return {"env", "-C", path(), "sh", "-c", script, Probe(), StagedPath("bin/triv2")};
  }
};

constexpr const char* kCompile = "$1 compile model.tflite -o model.tvn";
constexpr const char* kInfer = "$1 infer model.tflite star.png";
constexpr const char* kLaunchedInfer = "$1 run -- $1 infer model.tflite star.png";

TEST_CASE("output that cannot be written is an error") {
  const Workplace place;
  const std::string command = GENERATE(
      "$1 inspect model.tflite", "$1 inspect --json model.tflite", "$1 profile model.tflite",
      "$1 infer --json model.tflite star.png", "$1 doctor", "$1 --help", "$1 run -- $1 status");
  const auto [redirection, cause] = GENERATE(table<std::string, std::string>({
      {"exec >/dev/full", "No space left on device"},
      {"exec >&-", "Bad file descriptor"},
      {"mkfifo pipe; exec 3<>pipe >pipe 3<&-", "Broken pipe"},
  }));
  const Outcome outcome = Run(place.Script(redirection + "; exec " + command));
  CAPTURE(command);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions(cause));
}

TEST_CASE("with standard error closed, nothing meant for it lands in a file") {
  const Workplace place;
  CHECK(Run(place.Script(fmt::format("{0} 2>&- && mv model.tvn quiet.tvn && {0}", kCompile)))
            .status == 0);
  CHECK(FileBytes(place / "quiet.tvn") == FileBytes(place / "model.tvn"));
}

TEST_CASE("a file size limit is named") {
  const Outcome outcome = Run(
      Workplace().Script(fmt::format("exec prlimit --fsize=500 {}", GENERATE(kCompile, kInfer))));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, Mentions("File too large"));
}

// A sanitizer's runtime needs descriptors, threads and address space of its own.
#ifndef TRINITY_SANITIZED
// Raises a limit step by step until the script succeeds. Every failure on the way names the cause.
void CheckUnderRisingLimit(const Words& user, const std::string& option, uint64_t first,
                           uint64_t step, const std::string& script, const std::string& cause) {
  const Workplace place;
  constexpr int kLoaderFailed = 127;
  int refusals = 0;
  for (uint64_t limit = first; refusals < 200; limit += step, ++refusals) {
    const Outcome outcome = Run(
        Join(user, place.Script(fmt::format("exec prlimit --{}={} {}", option, limit, script))));
    CAPTURE(script, limit, outcome.err);
    if (outcome.status == 0) break;
    if (outcome.status == kLoaderFailed) continue;
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, Mentions(cause) && !Mentions("start trinity-cuse.service"));
  }
  CHECK((refusals > 0 && refusals < 200));
}

TEST_CASE("a lack of descriptors is named") {
  CheckUnderRisingLimit({}, "nofile", 4, 1, GENERATE(kInfer, kLaunchedInfer),
                        "Too many open files");
}

TEST_CASE("a lack of memory is named") {
  constexpr uint64_t kMiB = 1 << 20;
  CheckUnderRisingLimit({}, "as", 8 * kMiB, kMiB, GENERATE(kCompile, kInfer, kLaunchedInfer),
                        "memory");
}

TEST_CASE("a lack of processes is named") {
  // The limit counts all of a user's processes, so this takes one who has no others.
  if (!HasRoot()) return;
  CheckUnderRisingLimit({"setpriv", "--reuid=61007", "--regid=61007", "--clear-groups"}, "nproc", 1,
                        1, GENERATE(kInfer, kLaunchedInfer), "too many processes");
}
#endif

TEST_CASE("a launcher needs one inotify instance, and infer none") {
  if (!HasUserNamespaces()) return;
  const Workplace place;
  const auto with_instances = [&](int count, const std::string& script) {
    return Run(Join({"unshare", "--map-root-user"},
                    place.Script(fmt::format("echo {} >/proc/sys/user/max_inotify_instances && {}",
                                             count, script))));
  };
  CHECK(with_instances(1, "$1 run --nodes trapped -- $0 buffers; $1 run -- $0 buffers").out ==
        Times(2, "ok EINVAL EINVAL EBADF "));
  CHECK(with_instances(0, kInfer).status == 0);
  const Outcome refused = with_instances(0, "$1 doctor; $1 run true");
  CHECK(refused.status == 1);
  CHECK_THAT(refused.out, Mentions("launcher  does not work: this user has no inotify instance"));
  CHECK_THAT(refused.err, Mentions("fs.inotify.max_user_instances"));
}

}  // namespace
}  // namespace trinity::test
