// The rows of emul/device/driver.h. The suite runs once under each driver.
#include <csignal>
#include <deque>

#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

template <class T>
T ByDriver(T lenient, T v1, T v2) {
  return DriverUnderTest() == "lenient" ? lenient : DriverUnderTest() == "v1" ? v1 : v2;
}

bool IsPosted() { return ByDriver(false, true, true); }

// A failure that is the driver's doing says so, and what to do.
void CheckBlamed(const EmulatorUnderTest& emulator, bool expected, const std::string& advice) {
  const std::string blame = "only on a posted driver (device.driver=" + DriverUnderTest() + ")";
  if (expected) {
    CHECK_THAT(emulator.Log(), Mentions(blame) && Mentions(advice));
  } else {
    CHECK_THAT(emulator.Log(), !Mentions(advice));
  }
}

TEST_CASE("v1 has at most two devices", "[drivers][policy]") {
  const Outcome outcome = Triv2(
      {"run", "--set", "device.driver=" + DriverUnderTest(), "--set", "device.count=3", "true"});
  CHECK((outcome.err.find("at most 2 devices") != std::string::npos) ==
        ByDriver(false, true, false));
}

TEST_CASE("v2 boots without firmware, and only v1 has it after a reset", "[drivers][policy]") {
  ON_EMULATOR("device.backend=null", "device.driver=" + DriverUnderTest());
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  CHECK(job.Run() == ByDriver(0, 0, EFAULT));
  CheckBlamed(emulator, ByDriver(false, false, true), "load it with IDU_SET");
  const int fd = job.table.fd.get();
  CHECK(device.Send(TRINITY_IOCTL_IDU_SET, trinity_ioctl_idu{fd, fd, fd, fd}) ==
        ByDriver(0, ENOTTY, 0));
  CHECK(job.Run() == 0);
  REQUIRE(device.Control(TRINITY_EMUL_RESET) == 0);
  CHECK(job.Run() == ByDriver(EFAULT, 0, EFAULT));
}

TEST_CASE("a command without a handler gives ENOTTY, whatever its argument", "[drivers]") {
  ON_EMULATOR();
  const RawDevice device;
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, int32_t{5}) == ByDriver(ENOENT, ENOTTY, ENOTTY));
  CheckBlamed(emulator, IsPosted(), "with STOP_REQUESTS");
  CHECK(device.Call(TRINITY_IOCTL_FPGA_MEMCPY, BadPointer()) == ByDriver(EFAULT, EFAULT, ENOTTY));
}

TEST_CASE("v1 takes contiguous memory from a small pool", "[drivers][policy]") {
  ON_EMULATOR();
  const RawDevice device;
  const auto allocate = [&](uint64_t size) {
    trinity_ioctl_hwmem request{.type = TRINITY_HWMEM_DMA_CONT, .size = size};
    return UniqueFd(device.Ioctl(TRINITY_IOCTL_HWMEM_ALLOC, &request));
  };
  UniqueFd all = allocate((6 << 20) - 4096);
  REQUIRE(all);
  CHECK(static_cast<bool>(allocate(1)) == ByDriver(true, false, true));
  CheckBlamed(emulator, ByDriver(false, true, false), "TRINITY_HWMEM_DMA_IOMMU");
  device.Allocate(8 << 20);
  all = {};
  CHECK(Eventually([&] { return static_cast<bool>(allocate(1)); }));
}

TEST_CASE("on v2 any close drops the process's models, and on v1 only the last", "[drivers]") {
  ON_EMULATOR("device.backend=null");
  std::optional<RawDevice> device(0);
  std::optional<RawDevice> registrar(0);
  const RawJob own(*device, TextBytes("any"), {4096});
  const RawJob other(*registrar, TextBytes("any"), {4096});
  registrar.reset();
  CHECK(own.Run() == ByDriver(0, 0, EINVAL));
  CheckBlamed(emulator, ByDriver(false, false, true), "register them again");
  CHECK(device->Status().num_models == ByDriver(1U, 2U, 0U));
  device.reset();
  CHECK(RawDevice().Status().num_models == 0);
}

TEST_CASE("v1 counts serials from 1, in one table for its devices", "[drivers][policy]") {
  ON_EMULATOR("device.count=2");
  const RawDevice device;
  const RawDevice other(1);
  const RawBuffer program = device.Allocate(4096);
  const auto add = [&]() -> uint64_t {
    return device
        .Get(TRINITY_IOCTL_REGISTER_MODEL, trinity_ioctl_model{.dbuf_fd = program.fd.get()})
        .id;
  };
  const uint64_t first = add();
  CHECK(first % 65536 == ByDriver(0U, 1U, 0U));
  CHECK(other.Send(TRINITY_IOCTL_DEREGISTER_MODEL, first) == ByDriver(ENOENT, 0, ENOENT));
  device.Send(TRINITY_IOCTL_DEREGISTER_MODEL, first);
  CHECK(add() % 65536 == ByDriver(0U, 2U, 0U));
}

TEST_CASE("on a posted driver a ninth request fails at once", "[drivers][policy]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> jobs;
  while (jobs.size() < 9) jobs.emplace_back(device, kWaits).Submit();
  CHECK(OwnRequests(device).stat[8].status ==
        (IsPosted() ? TRINITY_REQ_STATUS_ERROR : TRINITY_REQ_STATUS_PENDING));
  for (ScriptedJob& job : jobs) job.stage().go = true;
  for (size_t i = 0; i < 8; ++i) CHECK(jobs[i].Wait() == 0);
  CHECK(jobs[8].Wait() == (IsPosted() ? ECANCELED : 0));
  CheckBlamed(emulator, IsPosted(), "at most eight requests");
}

TEST_CASE("a posted driver orders by deadline alone, and on a tie takes the newest",
          "[drivers][policy]") {
  ON_SCRIPTED_EMULATOR("device.timeout_scale=100");
  const RawDevice device;
  std::deque<ScriptedJob> jobs;
  jobs.emplace_back(device, kWaits).Start();
  for (const auto& [priority, timeout_ms] : {std::pair{2, 90000}, {1, 30000}, {0, 0}, {0, 0}}) {
    ScriptedJob& job = jobs.emplace_back(device);
    job.input.priority = priority;
    job.input.timeout_ms = timeout_ms;
    job.Submit();
  }
  for (ScriptedJob& job : jobs) CHECK(job.Release() == 0);
  for (size_t i = 2; i < jobs.size(); ++i) {
    CHECK((jobs[i].stage().started_at_ns < jobs[i - 1].stage().started_at_ns) == IsPosted());
  }
}

TEST_CASE("on a posted driver output mode HW runs once, and outlasts its file", "[drivers]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::optional<RawDevice> submitter(0);
  ScriptedJob job(*submitter);
  job.input.output_mode = TRINITY_OUTPUT_HW;
  REQUIRE(job.Run() == 0);
  for (int i = 0; i < 3; ++i) REQUIRE(ScriptedJob(device).Run() == 0);
  CHECK((job.stage().starts == 1) == IsPosted());
  submitter.reset();
  CHECK(device.Status().num_active_reqs == (IsPosted() ? 1 : 0));
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  CHECK(device.Status().num_active_reqs == 0);
}

TEST_CASE("on a posted driver a faulty program shows as a timeout", "[drivers][policy]") {
  ON_EMULATOR("device.clock=device");
  const RawDevice device;
  RawJob job(device, TextBytes("foreign"), {4096});
  job.input.timeout_ms = 100;
  CHECK(job.Run() == ECANCELED);
  CHECK((OwnRequests(device).stat[0].infer_time >= 100) == IsPosted());
  CHECK_THAT(emulator.Log(), Mentions("triv2 compile"));
  CheckBlamed(emulator, IsPosted(), "shows only as a timeout");
}

TEST_CASE("on a posted driver a killed caller's request carries on", "[drivers][node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device, kWaits);
  Fork client([&] { return job.Run(); });
  REQUIRE(Eventually([&] { return job.stage().starts == 1; }));
  kill(client.pid(), SIGKILL);
  if (IsPosted()) {
    usleep(300'000);
    CHECK(device.Status().num_active_reqs == 1);
    job.stage().go = true;
  }
  CHECK(Eventually([&] { return device.Status().num_active_reqs == 0; }));
}

TEST_CASE("on a posted driver a full table of records fails a run", "[drivers][node]") {
  const auto [apps, runs] = GENERATE(std::pair{4, 32}, std::pair{31, 1});
  ON_EMULATOR("device.backend=null", "profile.write_files=false");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  const RawBuffer done = device.Allocate(4096);
  std::deque<Fork> clients;
  while (std::ssize(clients) < apps) {
    clients.emplace_back([&, count = runs] {
      for (int run = 0; run < count; ++run) job.Run();
      ++done.As<std::atomic<size_t>>();
      return pause();
    });
    REQUIRE(Eventually([&] { return done.As<std::atomic<size_t>>() == clients.size(); }));
  }
  const auto run_as_new_app = [&] { return Fork([&] { return job.Run(); }).Wait(); };
  CHECK(run_as_new_app() == (IsPosted() ? ENOMEM : 0));
  CheckBlamed(emulator, IsPosted(), "lets its records go");
  clients.pop_back();
  CHECK(run_as_new_app() == 0);
}

TEST_CASE("on a posted driver each device has its own request ids and profiles",
          "[drivers][policy]") {
  ON_EMULATOR("device.backend=null", "device.count=2");
  const RawDevice device;
  const RawDevice other(1);
  const RawJob job(device, TextBytes("any"), {4096});
  CHECK(other.Get<int32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST) == (IsPosted() ? 1 : 2));
  REQUIRE(job.Run() == 0);
  CHECK(ProfileError(other, job.input.req_id) == (IsPosted() ? ENOENT : 0));
  CheckBlamed(emulator, IsPosted(), "ask the one that ran it");
}

TEST_CASE("a posted driver has no profiles until they are turned on, and no footprints",
          "[drivers][policy]") {
  ON_EMULATOR("device.driver=" + DriverUnderTest());
  const RawDevice device;
  REQUIRE(device.Control(TRINITY_EMUL_LOAD) == 0);
  SampleJob job(device, CountingModel(1));
  const auto run_and_ask = [&] {
    job.input.req_id = job.input.req_id + 1;
    return job.Run() == 0 ? ProfileError(device, job.input.req_id) : -1;
  };
  CHECK(run_and_ask() == (IsPosted() ? ENOENT : 0));
  CheckBlamed(emulator, IsPosted(), "triv2 control profile-on");
  REQUIRE(device.Control(TRINITY_EMUL_PROFILE_ON) == 0);
  CHECK(run_and_ask() == 0);
  REQUIRE(device.Control(TRINITY_EMUL_PROFILE_OFF) == 0);
  const auto meta =
      device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{job.input.req_id});
  CHECK((meta.input_footprint == -1 && meta.output_footprint == -1) == IsPosted());
  CHECK(run_and_ask() == ENOENT);
}

}  // namespace
}  // namespace trinity::test
