// Models, the checks of RUN_INPUT, and what a client leaves behind.
#include <sys/time.h>

#include <csignal>

#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

constexpr size_t kFirstOffset = TRIV2_SEGMENT_OFFSETS_AT / sizeof(int32_t);

int Deregister(const RawDevice& device, uint64_t id) {
  return device.Send(TRINITY_IOCTL_DEREGISTER_MODEL, id);
}

bool IsEmpty(const RawDevice& device) {
  const trinity_emul_status status = device.Status();
  return status.memory_used == 0 && status.num_models == 0 && status.num_active_reqs == 0 &&
         status.num_open_files == 1;
}

TEST_CASE("a model's id is its descriptor and the lowest free serial, on its own device only",
          "[not-v1]") {
  ON_EMULATOR("device.count=2");
  const RawDevice device;
  const RawDevice other(1);
  const RawBuffer program = device.Allocate(4096);
  const trinity_ioctl_model request{.dbuf_fd = program.fd.get(), .program_size = 9, .version = 77};
  const uint64_t base = static_cast<uint64_t>(program.fd.get()) << 16;
  const auto first = device.Get(TRINITY_IOCTL_REGISTER_MODEL, request);
  CHECK(first.id == base);
  CHECK(first.version == 77);
  CHECK(other.Get(TRINITY_IOCTL_REGISTER_MODEL, request).id == base + 1);
  CHECK(Deregister(device, base + 1) == ENOENT);
  CHECK(Deregister(device, base + (1 << 16)) == ENOENT);
  CHECK(Deregister(device, base) == 0);
  CHECK(Deregister(device, base) == ENOENT);
  CHECK(device.Get(TRINITY_IOCTL_REGISTER_MODEL, request).id == base);
}

TEST_CASE("registering checks the program's buffer and range, and ignores bad metadata") {
  ON_EMULATOR();
  const RawDevice device;
  const RawBuffer program = device.Allocate(4096);
  const auto add = [&](int fd, uint64_t offset, uint64_t size) {
    return device.Send(TRINITY_IOCTL_REGISTER_MODEL,
                       trinity_ioctl_model{0, fd, offset, size, 3, 999, -5, UINT64_MAX});
  };
  CHECK(add(program.fd.get(), 96, 4000) == 0);
  CHECK(add(program.fd.get(), 97, 4000) == EINVAL);
  CHECK(add(program.fd.get(), UINT64_MAX, 2) == EINVAL);
  CHECK(add(999, 0, 1) == EBADF);
  CHECK(add(device.fd(), 0, 1) == EINVAL);
}

TEST_CASE("a model keeps its buffer alive, and goes with its own open file and no other",
          "[node][lenient]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  std::optional<RawDevice> registrar(0);
  RawJob job(*registrar, TextBytes("any"), {4096});
  job.program = {};
  UsedDevice();
  CHECK(job.Run() == 0);
  CHECK(device.Status().num_buffers == 3);

  UniqueFd duplicate(dup(registrar->fd()));
  registrar.reset();
  CHECK(device.Status().num_models == 1);
  duplicate = {};
  CHECK(device.Send(TRINITY_IOCTL_RUN_INPUT, job.input) == EINVAL);
  CHECK(Eventually([&] { return device.Status().num_buffers == 2; }));
}

TEST_CASE("RUN_INPUT makes the driver's checks in the driver's order") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096, 4096});
  const trinity_ioctl_input good = job.input;
  job.input = {.dbuf_fd = 999, .model_id = 1, .output_mode = 3};
  CHECK(job.Run() == EINVAL);
  job.input.model_id = good.model_id;
  CHECK(job.Run() == EBADF);
  job.input.dbuf_fd = device.fd();
  CHECK(job.Run() == EINVAL);
  job.input.dbuf_fd = good.dbuf_fd;
  CHECK(job.Run() == EINVAL);
  job.input.num_segments = 257;
  CHECK(job.Run() == ERANGE);
  job.input.num_segments = 2;
  for (const auto& [entry, error] : {std::pair{999, EBADF}, {device.fd(), EINVAL}, {-33, EINVAL}}) {
    job.FillTable();
    job.TableEntry(1) = entry;
    CHECK(job.RunWithTableAsItIs() == error);
  }
  job.TableEntry(kFirstOffset + 1) = 4096;
  CHECK(job.Run() == EINVAL);
  job.TableEntry(kFirstOffset + 1) = 4095;
  CHECK(OwnRequests(device).num_reqs == 0);
  CHECK(job.Run() == ECANCELED);
  CHECK(OwnRequests(device).stat[0].status == TRINITY_REQ_STATUS_ERROR);
  job.input.output_mode = TRINITY_OUTPUT_CPU_POLL;
  CHECK(job.Run() == 0);
}

TEST_CASE("an empty program succeeds at once, unchecked and unrecorded") {
  ON_EMULATOR();
  const RawDevice device;
  RawJob job(device, {}, {});
  job.input.dbuf_fd = 999;
  CHECK(job.Run() == 0);
  CHECK(OwnRequests(device).num_reqs == 0);
  CHECK(ProfileError(device, job.input.req_id) == ENOENT);
}

TEST_CASE("the segment table is overwritten, even by a run that fails part of the way") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096, 4096});
  job.TableEntry(kFirstOffset + 1) = 64;
  REQUIRE(job.Run() == 0);
  CHECK(job.TableEntry(255) != 0);
  CHECK(job.TableEntry(kFirstOffset + 1) == 64);
  CHECK(job.RunWithTableAsItIs() == EBADF);
  CHECK_THAT(emulator.Log(), Mentions("fill it in every time"));

  job.FillTable();
  job.TableEntry(1) = 999;
  CHECK(job.RunWithTableAsItIs() == EBADF);
  CHECK(job.TableEntry(0) != job.segments[0].fd.get());
  CHECK(job.TableEntry(1) == 999);
}

TEST_CASE("a run reaches all 256 segments, at their offsets") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device, {}, 256);
  std::ranges::copy(TextBytes("....found"), job.segments[255].mapping.bytes().begin());
  job.TableEntry(kFirstOffset + 255) = 4;
  CHECK(job.Run() == 0);
  CHECK(job.stage().last_segment == std::string("found"));
}

TEST_CASE("a marker makes a kernel request, which never runs") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  ScriptedJob job(device, {}, 2);
  const auto run_with_marker = [&] {
    job.FillTable();
    job.TableEntry(1) = -17;
    return job.RunWithTableAsItIs();
  };
  job.input.timeout_ms = 50;
  CHECK(run_with_marker() == ECANCELED);
  CHECK(job.TableEntry(1) == -17);
  job.input.output_mode = TRINITY_OUTPUT_HW;
  CHECK(run_with_marker() == 0);
  CHECK(ScriptedJob(device).Run() == 0);
  CHECK(job.stage().starts == 0);
}

TEST_CASE("a foreign program fails at once, touches nothing, and the log says why", "[lenient]") {
  ON_EMULATOR();
  const RawDevice device;
  const RawJob job(device, Bytes(256, std::byte{0x14}), {4096});
  CHECK(job.Run() == ECANCELED);
  CHECK(std::ranges::count(job.segments[0].mapping.bytes(), std::byte{0}) == 4096);
  CHECK_THAT(emulator.Log(), Mentions("ECANCELED") && Mentions("triv2 compile"));
}

TEST_CASE("a running request outlasts its model, its descriptors and the closing of its file",
          "[node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice observer;
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.Start();
  CHECK(Deregister(device, job.input.model_id) == 0);
  job.program = {};
  // Replacing a descriptor closes it, and keeps its number from being reused meanwhile.
  for (const int fd : {job.segments[0].fd.get(), device.fd()}) {
    REQUIRE(dup2(STDIN_FILENO, fd) == fd);
  }
  CHECK(observer.Status().num_active_reqs == 1);
  CHECK(job.Release() == 0);
}

TEST_CASE("a client that exits or is killed in mid-run leaves nothing behind", "[node][lenient]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice observer;
  const int signal = GENERATE(SIGKILL, SIGUSR1, 0);
  Fork client([&] {
    const RawDevice device;
    ScriptedJob repeating(device);
    repeating.input.output_mode = TRINITY_OUTPUT_HW;
    repeating.Run();
    ScriptedJob job(device, kWaits);
    job.Start();
    if (signal != 0) kill(getpid(), signal);
    _exit(0);
    return 1;
  });
  CHECK(client.Wait() == (signal != 0 ? 128 + signal : 0));
  CHECK(Eventually([&] { return IsEmpty(observer); }));
  CHECK(ScriptedJob(observer).Run() == 0);
}

TEST_CASE("a handled signal neither interrupts a run nor repeats it", "[node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device, kWaits);
  struct sigaction handler{{[](int) {}}};
  if (IoctlsAreInterruptible()) handler.sa_flags = SA_RESTART;
  sigaction(SIGUSR2, &handler, nullptr);
  Fork client([&] { return job.Run(); });
  REQUIRE(Eventually([&] { return job.stage().starts == 1; }));
  kill(client.pid(), SIGUSR2);
  usleep(300000);
  job.stage().go = true;
  CHECK(client.Wait() == 0);
  CHECK(job.stage().starts == 1);
}

TEST_CASE("under a fast timer a long run ends, and each call takes effect once", "[node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device, kWaits);
  const int flags = GENERATE(SA_RESTART, 0);
  Fork client([&] {
    struct sigaction handler{{[](int) {}}};
    handler.sa_flags = flags;
    sigaction(SIGALRM, &handler, nullptr);
    const itimerval timer{{0, 1000}, {0, 1000}};
    setitimer(ITIMER_REAL, &timer, nullptr);
    const auto call = [&](unsigned long command, auto argument) {
      return TEMP_FAILURE_RETRY(device.Ioctl(command, &argument));
    };
    constexpr int kBuffers = 50;
    for (int i = 0; i < kBuffers; ++i) {
      if (call(TRINITY_IOCTL_HWMEM_ALLOC, trinity_ioctl_hwmem{.size = 1}) < 0) return errno;
    }
    job.FillTable();
    if (call(TRINITY_IOCTL_RUN_INPUT, job.input) != 0) return errno;
    const itimerval off{};
    setitimer(ITIMER_REAL, &off, nullptr);
    return OwnStats(device).total_alloc_mem == kBuffers ? 0 : -1;
  });
  REQUIRE(Eventually([&] { return job.stage().starts == 1; }));
  usleep(300000);
  job.stage().go = true;
  CHECK(client.Wait() == 0);
  CHECK(job.stage().starts == 1);
}

TEST_CASE("a run whose table is filled in again after EINTR gets no earlier run's result",
          "[node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device, kWaits, 2);
  const struct sigaction handler{{[](int) {}}};
  sigaction(SIGUSR2, &handler, nullptr);
  Fork client([&] {
    int error = 0;
    for (const char frame : {'a', 'b'}) {
      job.segments[1].As<char>() = frame;
      error = job.Run();
    }
    return error;
  });
  REQUIRE(Eventually([&] { return job.stage().starts == 1; }));
  kill(client.pid(), SIGUSR2);
  usleep(50000);
  job.stage().go = true;
  CHECK(client.Wait() == 0);
  CHECK(job.stage().last_segment == std::string("b"));
}

}  // namespace
}  // namespace trinity::test
