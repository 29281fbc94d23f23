// Many clients, random kills and random faults. scripts/soak runs this at full length.
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <deque>
#include <fstream>
#include <random>
#include <set>

#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"
#include "tests/system/trust/process_facts.h"

namespace trinity::test {
namespace {

constexpr int kClients = 32;
constexpr uint32_t kSteps = 5;

// Shared with the clients.
struct Tally {
  std::atomic<uint64_t> right;
  std::atomic<uint64_t> failed;
  std::atomic<uint64_t> wrong;

  uint64_t requests() const { return right + failed + wrong; }
};

struct Levels {
  uint64_t memory_kib = 0;
  ptrdiff_t descriptors = 0;
  ptrdiff_t caller_descriptors = 0;
  ptrdiff_t profile_files = 0;
};

// A transport keeps up to this many open on its last caller: a pidfd, and files of /proc. Which of
// them it has needed depends on who called before.
constexpr ptrdiff_t kMostCallerDescriptors = 5;

void AddDescriptors(pid_t pid, Levels& levels) {
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", pid))) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(entry, closed);
    if (closed) continue;
    const bool is_of_caller = target.starts_with("/proc/") || target.ends_with("[pidfd]");
    ++(is_of_caller ? levels.caller_descriptors : levels.descriptors);
  }
}

// Exits now and then without tidying up, if it is not killed first.
int RunClient(Tally& tally, uint32_t seed) {
  std::minstd_rand random(seed);
  const RawDevice device(random() % 2);
  SampleJob job(device, random() % 2 == 0 ? CountingModel(kSteps) : ConvolvingModel(kSteps));
  job.input.timeout_ms = 2000;
  for (uint32_t runs = random() % 400; runs > 0; --runs) {
    const auto value = static_cast<uint8_t>(random() % (256 - kSteps));
    std::ranges::fill(job.segments[kSampleInput].mapping.bytes(), std::byte{value});
    job.input.priority = random() % 3;
    job.input.req_id = device.Get<int32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST);
    const int error = job.Run();
    const auto outputs = job.segments[kSampleOutput].mapping.bytes();
    const auto expected = static_cast<std::byte>(value + kSteps);
    if (error == EIO || error == ECANCELED) {
      ++tally.failed;
    } else if (error == 0 &&
               std::cmp_equal(std::ranges::count(outputs, expected), outputs.size())) {
      ++tally.right;
      // Asking makes the file, unless the others' requests have pushed the profile out.
      trinity_emul_profile_path path{job.input.req_id};
      if (random() % 4 == 0) device.Ioctl(TRINITY_IOCTL_EMUL_PROFILE_PATH, &path);
    } else {
      ++tally.wrong;
    }
  }
  return 0;
}

class Soak {
 public:
  explicit Soak(const EmulatorUnderTest& emulator) : emulator_(emulator) {}

  const Tally& tally() const { return tally_; }

  // Fails if the requests ever stop coming.
  void RunUntil(uint64_t requests) {
    for (const char* rule : {"RUN_INPUT:EIO,p=0.01", "RUN_INPUT:delay=3,p=0.01,seed=1",
                             "RUN_INPUT:hang,p=0.0005,seed=2", "RUN_INPUT:reset,p=0.0005,seed=3",
                             "HWMEM_ALLOC:delay=2,p=0.02,seed=4"}) {
      REQUIRE(Triv2({"fault", "add", rule}).status == 0);
    }
    std::array<std::optional<Fork>, kClients> clients;
    while (tally_.requests() < requests) {
      const Watchdog watchdog;
      const uint64_t before = tally_.requests();
      const bool progressed = Eventually([&] {
        for (std::optional<Fork>& client : clients) {
          if (!client || HasEnded(*client)) Replace(client);
        }
        return tally_.requests() > before + 100;
      });
      REQUIRE(progressed);
      Replace(clients[random_() % kClients]);
      if (random_() % 8 == 0) KillOneWorker();
    }
  }

  // Once a fixed piece of work has pushed out the records of the clients.
  Levels Settle() const {
    REQUIRE(Triv2({"fault", "clear"}).status == 0);
    std::string profile_path;
    for (const uint32_t index : {0, 1}) {
      const RawDevice device(index);
      REQUIRE(Eventually([&] { return device.Status().num_buffers == 0; }));
      profile_path = FillRecords(device);
      REQUIRE(Eventually([&] { return device.Status().num_buffers == 0; }));
      CHECK(device.Status().num_models == 0);
    }
    RawDevice().Status();  // by which time those files have been released
    Levels levels{.profile_files = CountEntries(std::filesystem::path(profile_path).parent_path())};
    for (const pid_t pid : std::set{emulator_.pid(), emulator_.devices_pid()}) {
      levels.memory_kib += AnonymousKib(pid);
      AddDescriptors(pid, levels);
    }
    return levels;
  }

 private:
  static bool HasEnded(const Fork& client) {
    siginfo_t info{};
    waitid(P_PID, client.pid(), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid != 0 && info.si_status != 0) FAIL("a client failed with " << info.si_status);
    return info.si_pid != 0;
  }

  // Kills the client that was there.
  void Replace(std::optional<Fork>& client) {
    client.emplace([this, seed = random_()] { return RunClient(tally_, seed); });
  }

  void KillOneWorker() {
    const std::vector<pid_t> workers = ChildrenOf(emulator_.devices_pid(), "triv2-worker");
    if (!workers.empty()) kill(workers[random_() % workers.size()], SIGKILL);
  }

  // Four living applications of 32 requests each fill a device's table. Returns a profile's path.
  static std::string FillRecords(const RawDevice& shared) {
    const RawDevice device(
        shared.Get<trinity_emul_identity>(TRINITY_IOCTL_EMUL_IDENTITY).device_index);
    SampleJob job(device, CountingModel(kSteps));
    std::deque<Fork> apps;
    for (int app = 0; app < 4; ++app) {
      const Fork& child = apps.emplace_back([&] {
        for (int run = 0; run < 32; ++run) {
          job.input.req_id = device.Get<int32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST);
          if (job.Run() != 0) return 1;
        }
        return raise(SIGSTOP);
      });
      int status = 0;
      waitpid(child.pid(), &status, WUNTRACED);
      REQUIRE(WIFSTOPPED(status));
    }
    return ProfilePath(device, device.Get<int32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST) - 1);
  }

  static uint64_t AnonymousKib(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    uint64_t kib = 0;
    for (std::string word; status >> word;) {
      if (word == "RssAnon:") status >> kib;
    }
    return kib;
  }

  const EmulatorUnderTest& emulator_;
  Tally& tally_ =
      *new (mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          Tally{};
  std::minstd_rand random_;
};

TEST_CASE("a soak gives no wrong output and no hang, and leaves the emulator level", "[soak]") {
  ON_EMULATOR("device.count=2", "device.tops=8,2", "main.num_threads=1");
  const char* asked = getenv("TRIV2_SOAK_REQUESTS");
  const uint64_t requests = asked != nullptr ? std::stoull(asked) : 3000;
  Soak soak(emulator);
  const auto run_until = [&](uint64_t count) {
    soak.RunUntil(count);
    const Levels levels = soak.Settle();
    const Tally& tally = soak.tally();
    fmt::print(
        "soak: {} right, {} failed, {} wrong; then {} KiB, {} descriptors, {} profile files\n",
        tally.right.load(), tally.failed.load(), tally.wrong.load(), levels.memory_kib,
        levels.descriptors + levels.caller_descriptors, levels.profile_files);
    return levels;
  };
  const Levels early = run_until(requests / 10);
  const Levels late = run_until(requests);

  CHECK(soak.tally().wrong == 0);
  CHECK(soak.tally().failed > 0);
  CHECK(soak.tally().right > requests * 3 / 4);
  CHECK(late.descriptors == early.descriptors);
  CHECK(late.caller_descriptors <= early.caller_descriptors + kMostCallerDescriptors);
  CHECK(late.profile_files == early.profile_files);
  // The heap has not found its level after a short run. At full length, this margin is 3 bytes for
  // each request.
  if (asked != nullptr) CHECK(late.memory_kib <= early.memory_kib + 256);
}

}  // namespace
}  // namespace trinity::test
