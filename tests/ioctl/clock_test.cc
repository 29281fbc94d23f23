// device.clock. No result here depends on how fast this machine is.
#include <cmath>
#include <csignal>

#include "emul/sim/timing/timing.h"
#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

// A chip so slow that little work takes it many milliseconds.
std::string SlowChip() {
  static const TempDir folder;
  return "device.machine=" + folder.Write("slow.ini", "[machine]\nclock_mhz = 1\n");
}

// At 1 MHz a cycle is a microsecond.
double EstimateMs(const RawDevice& device, const RawJob& job) {
  REQUIRE(job.Run() == 0);
  const trinity_ioctl_profile_meta request{job.input.req_id};
  return static_cast<double>(device.Get(TRINITY_IOCTL_GET_PROFILE_META, request).total_cycles) /
         1000;
}

int64_t Above(double ms) { return static_cast<int64_t>(std::ceil(ms)); }
int64_t Below(double ms) { return Above(ms) - 1; }

void CheckTimeoutsAroundEstimate(const EmulatorUnderTest& emulator) {
  const RawDevice device;
  SampleJob job(device, SlowModel(3, 4));
  const double estimate = EstimateMs(device, job);
  REQUIRE(estimate > 2);
  job.input.timeout_ms = Below(estimate);
  CHECK(job.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions(fmt::format("estimated to take {:.3f} ms", estimate)));
  job.input.timeout_ms = Above(estimate);
  CHECK(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 13);
  const trinity_ioctl_stat_reqs list = OwnRequests(device);
  CHECK(list.stat[1].infer_time == Below(estimate));
  CHECK(list.stat[2].infer_time == static_cast<uint32_t>(estimate));
  CHECK(list.stat[2].sched_time == 0);
}

TEST_CASE("on one thread, the device's clock times a request out just below its estimate") {
  ON_EMULATOR("device.clock=device", SlowChip(), "main.num_threads=1");
  CheckTimeoutsAroundEstimate(emulator);
}

TEST_CASE("on two threads, the device's clock times a request out just below its estimate") {
  ON_EMULATOR("device.clock=device", SlowChip(), "main.num_threads=2");
  CheckTimeoutsAroundEstimate(emulator);
}

TEST_CASE("the device's clock counts the time in the queue") {
  ON_EMULATOR("device.clock=device", SlowChip());
  const RawDevice device;
  const SampleJob first(device, SlowModel(3, 4));
  SampleJob second(device, SlowModel(3, 4));
  const double estimate = EstimateMs(device, first);
  // A stopped worker keeps the first running, and the clock still, while the second arrives.
  const auto run_second = [&](int64_t timeout_ms) {
    second.input.timeout_ms = timeout_ms;
    const pid_t worker = ChildrenOf(emulator.devices_pid(), "triv2-worker").at(0);
    kill(worker, SIGSTOP);
    auto running = std::async(std::launch::async, [&] { return first.Run(); });
    CHECK(Eventually([&] { return device.Status().num_active_reqs == 1; }));
    auto queued = std::async(std::launch::async, [&] { return second.Run(); });
    CHECK(Eventually([&] { return device.Status().num_active_reqs == 2; }));
    kill(worker, SIGCONT);
    CHECK(running.get() == 0);
    return queued.get();
  };
  CHECK(run_second(Above(2 * estimate)) == 0);
  CHECK(run_second(Below(2 * estimate)) == ECANCELED);
  CHECK(run_second(Below(estimate)) == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("waiting behind other requests"));
}

TEST_CASE("on the device's clock a slow back end meets its timeout") {
  ON_SCRIPTED_EMULATOR("device.clock=device");
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.input.timeout_ms = 1;
  job.Start();
  usleep(50'000);
  CHECK(job.Release() == 0);
  CHECK(OwnRequests(device).stat[0].infer_time == 0);
}

TEST_CASE("on the device's clock a back end that hangs is ended, as is a request that never runs") {
  ON_SCRIPTED_EMULATOR("device.clock=device", "device.hang_limit_ms=100",
                       "fault.rules=RUN_INPUT:hang,nth=2");
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.input.timeout_ms = 20;
  CHECK(job.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("device.hang_limit_ms"));
  CHECK(job.Run() == ECANCELED);
  CHECK(OwnRequests(device).stat[1].infer_time >= 20);
}

TEST_CASE("on the host's clock a timeout gives the estimate, and names the other clock") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  const Bytes file = SlowModel(100, kMostMegaMacs);
  const profile::Machine machine = sim::BuiltInMachine(8);
  const model::Tvn tvn = Must(model::ParseTvn(file));
  const model::Program program = Must(model::DecodeProgram(tvn.program));
  const int64_t cycles = sim::EstimateProfile(program, BytesOf(tvn.meta), {}, machine).total_cycles;
  SampleJob job(device, file);
  // There is an estimate only once the worker has got as far as the program.
  job.input.timeout_ms = 25;
  CHECK(Eventually([&] {
    job.input.timeout_ms = job.input.timeout_ms * 2;
    return job.Run() == ECANCELED && emulator.Log().find("estimated") != std::string::npos;
  }));
  CHECK_THAT(emulator.Log(),
             Mentions(fmt::format("{:.3f} ms", machine.Microseconds(cycles) / 1000)) &&
                 Mentions("device.clock=device"));
}

}  // namespace
}  // namespace trinity::test
