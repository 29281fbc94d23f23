// Real programs on the open simulator: directly, and as a library behind the mrpsim back end.
#include <csignal>
#include <deque>
#include <random>

#include "emul/sim/timing/timing.h"
#include "profile/rec_file.h"
#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

void CheckRunAndProfile(const RawDevice& device) {
  const SampleJob job(device, CountingModel(5));
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 15);

  const int32_t id = job.input.req_id;
  const auto meta = device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{id});
  const profile::Profile file = Must(profile::ReadRecFile(ProfilePath(device, id)));
  CHECK(file.instructions.size() == 5);
  CHECK(file.machine == sim::BuiltInMachine(device.Get<uint32_t>(TRINITY_IOCTL_GET_TOPS)));
  CHECK(meta.total_ops == file.records.size());
  CHECK(meta.total_cycles == file.total_cycles);
  if (DriverUnderTest() != "lenient") return;
  CHECK(meta.input_footprint == file.InputFootprint());
  CHECK(meta.output_footprint == file.OutputFootprint());
  CHECK(meta.output_footprint >= 64);
}

TEST_CASE("the simulator gives results, and a profile that agrees with its file") {
  ON_EMULATOR("device.count=2", "device.tops=8,2");
  CheckRunAndProfile(RawDevice(GENERATE(0, 1)));
}

// A worker watches for the next run for a moment, and then sleeps. The model gives the previous
// run's input plus 2, so a run that was computed twice would give its own input plus 2.
TEST_CASE("each run is computed once, whatever the gap since the last", "[policy]") {
  ON_EMULATOR("profile.write_files=false");
  const RawDevice device;
  const SampleJob job(device, EchoModel());
  job.segments[kSampleInput].As<uint8_t>() = 0;
  REQUIRE(job.Run() == 0);
  for (int gap_us = 1; gap_us < 250; ++gap_us) {
    job.segments[kSampleInput].As<uint8_t>() = gap_us;
    const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(gap_us);
    while (std::chrono::steady_clock::now() < until) continue;
    REQUIRE(job.Run() == 0);
    REQUIRE(job.FirstByteOf(kSampleOutput) == gap_us + 1);
  }
}

TEST_CASE("the simulator does the same as a library behind mRPsim's entry point") {
  ON_EMULATOR("device.count=2", "device.tops=8,2", "device.backend=mrpsim",
              "mrpsim.library=" + StagedPath("lib/libtriv2-sim.so"));
  CheckRunAndProfile(RawDevice(GENERATE(0, 1)));
}

TEST_CASE("a program rewritten in place is what the next run runs", "[lenient]") {
  ON_EMULATOR();
  const RawDevice device;
  const SampleJob job(device, CountingModel(1));
  REQUIRE(job.Run() == 0);
  job.segments[kSampleWeights].mapping.bytes()[10] = std::byte{99};
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 99);
  job.program.As<uint8_t>() ^= 1;
  CHECK(job.Run() == ECANCELED);
}

TEST_CASE("rewriting the program and the table in mid-run, or truncating a buffer, crashes nothing",
          "[node][lenient]") {
  ON_EMULATOR();
  const RawDevice device;
  const SampleJob job(device, SlowModel(3, 1));
  const MutableByteView program = job.program.mapping.bytes();
  const Bytes original(program.begin(), program.end());
  Fork vandal([&] {
    for (std::minstd_rand random;; usleep(20)) {
      const size_t at = random() % program.size();
      program[at] = static_cast<std::byte>(random());
      job.TableEntry(random() % 4) ^= static_cast<int32_t>(random() % 64 == 0);
      if (ftruncate(job.segments[random() % 4].fd.get(), 0) == 0) return 1;
      usleep(20);
      program[at] = original[at];
    }
  });
  for (int run = 0; run < 300; ++run) {
    const int error = job.Run();
    if (error != 0 && error != ECANCELED && error != EBADF && error != EINVAL) {
      FAIL(ErrnoName(error));
    }
  }
  kill(vandal.pid(), SIGKILL);
  CHECK(vandal.Wait() == 128 + SIGKILL);
  CHECK_THAT(emulator.Log(), !Mentions("worker"));
  CheckRunAndProfile(device);
}

TEST_CASE("a segment that is too small for the program fails the run", "[lenient][policy]") {
  ON_EMULATOR();
  const RawDevice device;
  SampleJob job(device, CountingModel(1, 8192));
  job.segments[kSampleOutput] = device.Allocate(4096);
  CHECK(job.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("segment"));
}

TEST_CASE("a HIGH request that preempts a full queue takes one of its eight slots",
          "[lenient][policy]") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  std::deque<SampleJob> jobs;
  while (jobs.size() < 8) {
    SampleJob& job = jobs.emplace_back(device, SlowModel(8000, 4 * kMegaMacsPerMs));
    job.input.output_mode = TRINITY_OUTPUT_HW;
    REQUIRE(job.Run() == 0);
  }
  SampleJob urgent(device, SlowModel(8000, 4 * kMegaMacsPerMs));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  auto result = std::async(std::launch::async, [&] { return urgent.Run(); });
  REQUIRE(Eventually([&] { return urgent.HasBegun(); }));
  const trinity_ioctl_stat_reqs list = OwnRequests(device);
  CHECK(std::ranges::count(list.stat, TRINITY_REQ_STATUS_RUNNING,
                           [](const auto& each) { return each.status; }) == 8);
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, int32_t{urgent.input.req_id}) == 0);
  CHECK(result.get() == 0);
}

TEST_CASE("HIGH preempts a run between instructions", "[lenient][policy]") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  SampleJob endless(device, SlowModel(8000, 4 * kMegaMacsPerMs));
  endless.input.output_mode = TRINITY_OUTPUT_HW;
  SampleJob urgent(device, CountingModel(3));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  REQUIRE(endless.Run() == 0);
  REQUIRE(Eventually([&] { return endless.HasBegun(); }));
  CHECK(urgent.Run() == 0);
  CHECK(urgent.FirstByteOf(kSampleOutput) == 13);
  CHECK(endless.FirstByteOf(kSampleOutput) == 0);
}

TEST_CASE("a run that is preempted again and again carries on to the right result",
          "[lenient][policy]") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  // About 0.3 s of work.
  const SampleJob slow(device, SlowModel(1000, kMegaMacsPerMs / 4));
  SampleJob urgent(device, CountingModel(3));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  auto result = std::async(std::launch::async, [&] { return slow.Run(); });
  REQUIRE(Eventually([&] { return slow.HasBegun(); }));
  // Only the last step writes the output. So if that is still blank after an urgent run, the slow
  // one was preempted.
  int preemptions = 0;
  while (result.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    REQUIRE(urgent.Run() == 0);
    if (slow.FirstByteOf(kSampleOutput) == 0) ++preemptions;
  }
  CHECK(preemptions >= 2);
  CHECK(result.get() == 0);
  CHECK(slow.FirstByteOf(kSampleOutput) == (10 + 1000) % 256);
}

}  // namespace
}  // namespace trinity::test
