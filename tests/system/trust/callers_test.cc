// Callers that are signalled, stopped, killed, forked and replaced in the middle of their calls.
#include <sys/time.h>
#include <sys/wait.h>

#include <thread>

#include "tests/ioctl/scripted.h"
#include "tests/system/trust/careful_allocation.h"
#include "tests/system/trust/process_facts.h"

namespace trinity::test {
namespace {

bool HoldsOnly(const RawDevice& device, uint32_t buffers) {
  const trinity_emul_status status = device.Status();
  return status.num_buffers == buffers && status.num_open_files == 1;
}

void StartSignalEveryMillisecond(int flags) {
  struct sigaction handler{{[](int) {}}};
  handler.sa_flags = flags;
  sigaction(SIGALRM, &handler, nullptr);
  const itimerval period{{0, 1000}, {0, 1000}};
  setitimer(ITIMER_REAL, &period, nullptr);
}

TEST_CASE("under a signal every millisecond a request runs once, or fails with EINTR unrun") {
  ON_SCRIPTED_EMULATOR();
  const int flags = GENERATE(0, SA_RESTART);
  const RawDevice device;
  const ScriptedJob job(device);
  REQUIRE(job.Run() == 0);
  REQUIRE(device.Status().num_active_reqs == 0);
  const ptrdiff_t emulator_descriptors = CountDescriptors(emulator.devices_pid());

  Fork client([&] {
    SetUpSignalState();
    const ptrdiff_t descriptors = CountDescriptors(getpid());
    const auto allowed = [&](int error) { return error == 0 || (error == EINTR && flags == 0); };
    StartSignalEveryMillisecond(flags);
    for (int i = 0; i < 150; ++i) {
      const uint32_t before = job.stage().starts;
      const int error = job.Run();
      if (!allowed(error) || job.stage().starts != before + (error == 0 ? 1 : 0)) return 1;
      if (!allowed(AllocateCarefully(device.fd()))) return 2;
    }
    signal(SIGALRM, SIG_IGN);
    return CountDescriptors(getpid()) == descriptors ? 0 : 3;
  });
  CHECK(client.Wait() == 0);
  CHECK(Eventually([&] { return HoldsOnly(device, 4); }));
  CHECK(
      Eventually([&] { return CountDescriptors(emulator.devices_pid()) <= emulator_descriptors; }));
}

TEST_CASE("queued signals all arrive, in order, while their thread allocates") {
  ON_EMULATOR();
  const RawDevice device;
  constexpr int kSignals = 500;
  static volatile sig_atomic_t next_expected = 0;
  struct sigaction handler{.sa_flags = SA_SIGINFO | SA_RESTART};
  handler.sa_sigaction = [](int, siginfo_t* info, void*) {
    if (info->si_value.sival_int != next_expected) _exit(1);
    next_expected = next_expected + 1;
  };
  sigaction(SIGRTMIN, &handler, nullptr);
  Fork client([&] {
    SetUpSignalState();
    int error = 0;
    while (error == 0 && next_expected < kSignals) error = AllocateCarefully(device.fd());
    return error;
  });
  for (int i = 0; i < kSignals; ++i, usleep(200)) {
    REQUIRE(sigqueue(client.pid(), SIGRTMIN, {i}) == 0);
  }
  CHECK(client.Wait() == 0);
}

TEST_CASE("stopping, continuing and killing a caller at any point does no harm") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  for (int round = 0; round < 25; ++round) {
    Fork client([&] {
      SetUpSignalState();
      int error = 0;
      while (error == 0) error = AllocateCarefully(device.fd()) + job.Run();
      return error;
    });
    for (int i = 0; i < 6; ++i) {
      usleep(130 * (round + i));
      kill(client.pid(), SIGSTOP);
      int status = 0;
      REQUIRE(waitpid(client.pid(), &status, WUNTRACED) == client.pid());
      REQUIRE(WIFSTOPPED(status));
      kill(client.pid(), SIGCONT);
    }
    usleep(170 * round);
    kill(client.pid(), SIGKILL);
    CHECK(client.Wait() == 128 + SIGKILL);
  }
  CHECK(Eventually([&] { return HoldsOnly(device, 3); }));
}

TEST_CASE("a caller that holds the last copy of its file can be killed while it allocates") {
  ON_EMULATOR();
  const RawDevice observer;
  const auto allocate_for_ever = [] {
    const RawDevice device;
    SetUpSignalState();
    int error = 0;
    while (error == 0) error = AllocateCarefully(device.fd());
    return error;
  };
  for (int round = 0; round < 20; ++round) {
    const Watchdog watchdog;
    // With so many, some are waiting for a processor in the middle of a hand-over.
    std::array<std::optional<Fork>, 16> clients;
    for (auto& client : clients) client.emplace(allocate_for_ever);
    REQUIRE(Eventually([&] { return observer.Status().num_open_files == clients.size() + 1; }));
    usleep(1000 * round);
    for (auto& client : clients) kill(client->pid(), SIGKILL);
    for (auto& client : clients) CHECK(client->Wait() == 128 + SIGKILL);
    REQUIRE(Eventually([&] { return HoldsOnly(observer, 0); }));
  }
}

TEST_CASE("fork, dup and exec while another thread allocates do no harm") {
  ON_EMULATOR();
  const RawDevice observer;
  for (int round = 0; round < 10; ++round) {
    Fork client([&] {
      const RawDevice device;
      const auto allocate = [&] {
        SetUpSignalState();
        while (AllocateCarefully(device.fd()) == 0) {
        }
        _exit(1);
      };
      const auto disturb = [&] {
        for (int i = 0; i < 3; ++i, usleep(150 * round)) {
          const UniqueFd copy(dup(device.fd()));
          const auto child = [&] { return SetUpSignalState(), AllocateCarefully(copy.get()); };
          if (Fork(child).Wait() != 0) _exit(2);
        }
        execl("/bin/true", "true", nullptr);
      };
      // The main thread takes each part in turn, since exec treats it differently.
      const std::jthread other([&] { round % 2 == 0 ? allocate() : disturb(); });
      round % 2 == 0 ? disturb() : allocate();
      return 3;
    });
    CHECK(client.Wait() == 0);
  }
  CHECK(Eventually([&] { return HoldsOnly(observer, 0); }));
}

TEST_CASE("an exec that replaces an allocating main thread leaves nothing behind") {
  ON_EMULATOR();
  const RawDevice observer;
  for (int round = 0; round < 12; ++round) {
    const Watchdog watchdog;
    std::array<std::optional<Fork>, 16> clients;
    for (int i = 0; auto& client : clients) {
      client.emplace([delay_us = 20000 + (3100 * i++) + (700 * round)] {
        const RawDevice device;
        const std::jthread other([&] {
          usleep(delay_us);
          execl("/bin/true", "true", nullptr);
        });
        SetUpSignalState();
        while (AllocateCarefully(device.fd()) == 0) {
        }
        return 1;
      });
    }
    for (auto& client : clients) CHECK(client->Wait() == 0);
  }
  CHECK(Eventually([&] { return HoldsOnly(observer, 0); }));
}

TEST_CASE("after a double fork the orphan carries on with its parent's model and buffers") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device);
  CHECK(Fork([&] {
          const pid_t parent = getpid();
          if (fork() != 0) return 0;
          while (getppid() == parent) usleep(1000);
          SetUpSignalState();
          return AllocateCarefully(device.fd()) == 0 ? job.Run() : 1;
        }).Wait() == 0);
  CHECK(
      Eventually([&] { return job.stage().starts == 1 && device.Status().num_active_reqs == 0; }));
}

}  // namespace
}  // namespace trinity::test
