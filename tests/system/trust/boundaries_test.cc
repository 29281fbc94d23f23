// What each program links, and what a worker may do.
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/landlock.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <csignal>
#include <sstream>

#include "base/file.h"
#include "emul/worker/confinement.h"
#include "tests/support/catch.h"
#include "tests/support/process.h"
#include "tests/support/raw_client.h"
#include "tests/support/test_data.h"

namespace trinity::test {
namespace {

bool Links(const std::string& program, const std::string& symbol) {
  const Outcome listed = Run({"nm", "--demangle", BuildPath(program)});
  REQUIRE(listed.status == 0);
  return listed.out.find(symbol) != std::string::npos;
}

constexpr const char* kDevices = "libexec/trinity-cuse/triv2-devices";
constexpr const char* kWorker = "libexec/trinity-cuse/triv2-worker";

TEST_CASE("the program that holds the capability links no device, decoder or settings parser") {
  const std::string symbol =
      GENERATE("trinity::emul::", "trinity::model::", "trinity::profile::", "trinity::Dispatch",
               "LoadSettings", "iniparser", "CLI::");
  CAPTURE(symbol);
  CHECK_FALSE(Links("bin/trinity-cuse", symbol));
  CHECK((Links(kDevices, symbol) || Links(kWorker, symbol)));
}

// The fuzzers' tables of coverage keep the linker from dropping unused functions.
#ifndef TRINITY_SANITIZED
TEST_CASE("only the worker links what reads a user's program") {
  const std::string symbol =
      GENERATE("DecodeProgram", "ParseHeader", "Simulator::Run", "DecodeRun");
  CAPTURE(symbol);
  CHECK_FALSE(Links(kDevices, symbol));
  CHECK(Links(kWorker, symbol));
}
#endif

TEST_CASE("libnpu-engine needs only the C and C++ runtimes") {
  std::istringstream words(Run({"objdump", "-p", BuildPath("lib/libnpu-engine.so")}).out);
  int needed = 0;
  for (std::string word; words >> word;) {
    if (word != "NEEDED") continue;
    words >> word;
    ++needed;
    const std::string stem = word.substr(0, word.find(".so"));
    CAPTURE(word);
    CHECK((stem == "libc" || stem == "libm" || stem == "libstdc++" || stem == "libgcc_s" ||
           stem.starts_with("ld-linux") || stem.ends_with("san") ||
           stem.starts_with("libclang_rt")));
  }
  CHECK(needed > 0);
}

TEST_CASE("a worker is closed to tracing before it gives up its capabilities") {
  const std::string trace = Run({"strace", "-e", "trace=prctl,capset", BuildPath(kWorker)}).err;
  REQUIRE_THAT(trace, Mentions("capset("));
  CHECK(trace.find("PR_SET_DUMPABLE") < trace.find("capset("));
}

// The errno of a call in a child that is confined as a worker with these settings would be.
int InWorker(const Settings& settings, const std::function<long()>& call) {
  return Fork([&] {
           if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !emul::Confine(settings)) return -1;
           return call() < 0 ? errno : 0;
         })
      .Wait();
}

TEST_CASE("no worker can signal or trace another process") {
  const Settings settings{.backend = GENERATE(BackendKind::kSim, BackendKind::kMrpsim)};
  const Fork other([] { return pause(); });
  CHECK(InWorker(settings, [&] { return kill(other.pid(), 0); }) == EPERM);
  CHECK(InWorker(settings, [&] { return tgkill(other.pid(), other.pid(), 0); }) == EPERM);
  CHECK(InWorker(settings, [&] { return ptrace(PTRACE_SEIZE, other.pid(), 0, 0); }) == EPERM);
  CHECK(InWorker(settings, [] { return kill(getpid(), 0); }) == 0);
}

TEST_CASE("a worker of our own back ends opens no file or socket, and starts no program") {
  CHECK(InWorker({}, [] { return open("/etc/passwd", O_RDONLY); }) == EPERM);
  CHECK(InWorker({}, [] { return socket(AF_UNIX, SOCK_STREAM, 0); }) == EPERM);
  CHECK(InWorker({}, [] { return execl("/bin/true", "true", nullptr); }) == EPERM);
}

TEST_CASE("such a worker may synchronize a dma-buf, and make no other ioctl") {
  CHECK(InWorker({}, [] { return ioctl(-1, DMA_BUF_IOCTL_SYNC, nullptr); }) == EBADF);
  CHECK(InWorker({}, [] { return ioctl(-1, TIOCSTI, nullptr); }) == EPERM);
}

TEST_CASE("one that records opens files only in its folder, where the kernel has Landlock") {
  const TempDir folder;
  const Settings settings{.record_dir = folder.path()};
  const std::string inside = folder / "new";
  const bool has_landlock =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
  CHECK(InWorker(settings, [&] { return open(inside.c_str(), O_WRONLY | O_CREAT, 0600); }) == 0);
  CHECK(InWorker(settings, [] { return open("/etc/passwd", O_RDONLY); }) ==
        (has_landlock ? EACCES : 0));
}

}  // namespace
}  // namespace trinity::test
