// device.clock. No result here depends on how fast this machine is.
#include <cmath>
#include <csignal>
#include <deque>
#include <thread>

#include <misc/trinity_emul_counters.h>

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

// A chip on which every instruction takes over 10 ms, however little the host has to compute.
std::string SluggishChip() {
  static const TempDir folder;
  return "device.machine=" +
         folder.Write("sluggish.ini", "[machine]\nclock_mhz = 1\nsetup_cycles = 10000\n");
}

// Over a minute on that chip.
Bytes EndlessModel() { return CountingModel(6000); }

// Makes the call on another thread, and returns once the device has the request.
std::future<int> Send(const RawDevice& device, const RawJob& job) {
  const auto count = [&] {
    return device.Get<trinity_emul_usage>(TRINITY_IOCTL_EMUL_USAGE).num_reqs;
  };
  const uint64_t before = count();
  auto result = std::async(std::launch::async, [&job] { return job.Run(); });
  REQUIRE(Eventually([&] { return count() > before; }));
  return result;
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

TEST_CASE("on one thread, the device's clock times a request out just below its estimate",
          "[policy]") {
  ON_EMULATOR("device.clock=device", SlowChip(), "main.num_threads=1");
  CheckTimeoutsAroundEstimate(emulator);
}

TEST_CASE("on two threads, the device's clock times a request out just below its estimate",
          "[policy]") {
  ON_EMULATOR("device.clock=device", SlowChip(), "main.num_threads=2");
  CheckTimeoutsAroundEstimate(emulator);
}

TEST_CASE("on the device's clock an application waits for the chip, which alone counts as busy",
          "[policy]") {
  ON_EMULATOR("device.clock=device", SluggishChip());
  const RawDevice device;
  const SampleJob job(device, CountingModel(3));
  const double estimate = EstimateMs(device, job);
  const auto start = std::chrono::steady_clock::now();
  for (int frame = 0; frame < 3; ++frame) REQUIRE(job.Run() == 0);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  CHECK(took.count() >= 3 * estimate);
  const auto usage = device.Get<trinity_emul_usage>(TRINITY_IOCTL_EMUL_USAGE);
  CHECK(std::cmp_equal(+usage.busy_ns, 4 * std::llround(estimate * 1e6)));
}

TEST_CASE("on the device's clock a request that comes during a long run times out behind it",
          "[policy]") {
  ON_EMULATOR("device.clock=device", SluggishChip());
  const RawDevice device;
  const SampleJob first(device, EndlessModel());
  SampleJob second(device, CountingModel(1));
  second.input.timeout_ms = 33;
  auto running = Send(device, first);
  // The host has computed all of the first run, while the chip has barely begun.
  CHECK(Eventually([&] { return first.FirstByteOf(kSampleOutput) != 0; }));
  CHECK(second.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("waiting behind other requests"));
  CHECK(OwnRequests(device).stat[1].infer_time == 33);
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  CHECK(running.get() == 0);
}

TEST_CASE("on the device's clock HIGH waits only for the end of an instruction",
          "[lenient][policy]") {
  ON_EMULATOR("device.clock=device", SluggishChip());
  const RawDevice device;
  const SampleJob low(device, EndlessModel());
  SampleJob high(device, CountingModel(1));
  high.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  high.input.timeout_ms = Above(EstimateMs(device, high)) + 11;
  auto running = Send(device, low);
  CHECK(high.Run() == 0);
  CHECK(device.Status().num_active_reqs == 1);
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  CHECK(running.get() == 0);
}

TEST_CASE("on the device's clock a request finds the chip idle although the host is behind",
          "[policy]") {
  ON_EMULATOR("device.clock=device", SluggishChip());
  const RawDevice device;
  const SampleJob first(device, CountingModel(1));
  SampleJob second(device, CountingModel(1));
  const double estimate = EstimateMs(device, first);
  second.input.timeout_ms = Above(estimate);
  const pid_t worker = ChildrenOf(emulator.devices_pid(), "triv2-worker").at(0);
  kill(worker, SIGSTOP);
  auto running = Send(device, first);
  std::this_thread::sleep_for(std::chrono::milliseconds(Above(estimate)));
  auto queued = Send(device, second);
  std::this_thread::sleep_for(std::chrono::milliseconds(2 * Above(estimate)));
  kill(worker, SIGCONT);
  CHECK(running.get() == 0);
  CHECK(queued.get() == 0);
  CHECK(second.FirstByteOf(kSampleOutput) == 11);
}

TEST_CASE("on the device's clock a posted driver's slots stay taken until the chip is done",
          "[policy]") {
  ON_EMULATOR("device.clock=device", "device.driver=v1", SluggishChip());
  const RawDevice device;
  const Bytes model = EndlessModel();
  std::deque<SampleJob> jobs;
  std::vector<std::future<int>> results;
  while (jobs.size() < 8) results.push_back(Send(device, jobs.emplace_back(device, model)));
  CHECK(SampleJob(device, CountingModel(1)).Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("all eight command slots"));
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  for (std::future<int>& result : results) CHECK(result.get() == 0);
}

TEST_CASE("on the device's clock a repeating request is computed, and shares the chip",
          "[lenient][policy]") {
  ON_EMULATOR("device.clock=device");
  const RawDevice device;
  SampleJob repeating(device, CountingModel(2));
  repeating.input.output_mode = TRINITY_OUTPUT_HW;
  REQUIRE(repeating.Run() == 0);
  CHECK(Eventually([&] { return repeating.FirstByteOf(kSampleOutput) == 12; }));
  repeating.segments[kSampleInput].As<uint8_t>() = 20;
  CHECK(Eventually([&] { return repeating.FirstByteOf(kSampleOutput) == 22; }));
  SampleJob other(device, CountingModel(1));
  other.input.timeout_ms = 1;
  CHECK(other.Run() == 0);
  CHECK(other.FirstByteOf(kSampleOutput) == 11);
}

TEST_CASE("on the device's clock each run of a model with state is computed once", "[policy]") {
  ON_EMULATOR("device.clock=device");
  const RawDevice device;
  const SampleJob job(device, EchoModel());
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 1);
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 12);
}

TEST_CASE("without computing, a run has its time and its profile, and changes no buffer",
          "[policy]") {
  ON_EMULATOR("device.clock=device", "device.compute=false", SluggishChip());
  const RawDevice device;
  SampleJob job(device, CountingModel(2));
  const double estimate = EstimateMs(device, job);
  CHECK(estimate > 20);
  CHECK(OwnRequests(device).stat[0].infer_time == static_cast<uint32_t>(estimate));
  CHECK(job.FirstByteOf(kSampleOutput) == 0);
  job.input.timeout_ms = 20;
  CHECK(job.Run() == ECANCELED);
}

TEST_CASE("on the device's clock a slow back end meets its timeout", "[policy]") {
  ON_SCRIPTED_EMULATOR("device.clock=device");
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.input.timeout_ms = 1;
  job.Start();
  usleep(50'000);
  CHECK(job.Release() == 0);
  CHECK(OwnRequests(device).stat[0].infer_time == 0);
}

TEST_CASE("on the device's clock a back end that hangs is ended, as is a request that never runs",
          "[policy]") {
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

TEST_CASE("on the host's clock a timeout gives the estimate, and names the other clock",
          "[policy]") {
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
