// Real programs on the open simulator: directly, and as a library behind the mrpsim back end.
#include "emul/sim/timing/timing.h"
#include "model/tvn.h"
#include "profile/rec_file.h"
#include "tests/ioctl/scripted.h"
#include "tests/model/sample_models.h"

namespace trinity::test {
namespace {

class SampleJob : public RawJob {
 public:
  SampleJob(const RawDevice& device, const Bytes& file)
      : SampleJob(device, Must(model::ParseTvn(file))) {}

  int FirstByteOf(SampleSegment segment) const { return segments[segment].As<uint8_t>(); }

  // Any instruction writes to the scratch segment.
  bool HasBegun() const {
    return std::ranges::any_of(segments[kSampleScratch].mapping.bytes(),
                               [](std::byte byte) { return byte != std::byte{0}; });
  }

 private:
  SampleJob(const RawDevice& device, const model::Tvn& tvn)
      : RawJob(device, tvn.program,
               {tvn.meta.segment_size, tvn.meta.segment_size + tvn.meta.segment_num},
               BytesOf(tvn.meta)) {
    std::ranges::copy(tvn.weights, segments[kSampleWeights].mapping.bytes().begin());
    segments[kSampleInput].As<uint8_t>() = 10;
  }
};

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
  CHECK(meta.input_footprint == file.InputFootprint());
  CHECK(meta.output_footprint == file.OutputFootprint());
  CHECK(meta.output_footprint >= 64);
}

TEST_CASE("the simulator gives results, and a profile that agrees with its file") {
  ON_EMULATOR("device.count=2", "device.tops=8,2");
  CheckRunAndProfile(RawDevice(GENERATE(0, 1)));
}

TEST_CASE("the simulator does the same as a library behind mRPsim's entry point") {
  ON_EMULATOR("device.count=2", "device.tops=8,2", "device.backend=mrpsim",
              "mrpsim.library=" + StagedPath("lib/libtriv2-sim.so"));
  CheckRunAndProfile(RawDevice(GENERATE(0, 1)));
}

TEST_CASE("a program rewritten in place is what the next run runs") {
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

TEST_CASE("a segment that is too small for the program fails the run") {
  ON_EMULATOR();
  const RawDevice device;
  SampleJob job(device, CountingModel(1, 8192));
  job.segments[kSampleOutput] = device.Allocate(4096);
  CHECK(job.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("segment"));
}

TEST_CASE("HIGH preempts a run between instructions") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  SampleJob endless(device, SlowModel(8000, 1000));
  endless.input.output_mode = TRINITY_OUTPUT_HW;
  SampleJob urgent(device, CountingModel(3));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  REQUIRE(endless.Run() == 0);
  REQUIRE(Eventually([&] { return endless.HasBegun(); }));
  CHECK(urgent.Run() == 0);
  CHECK(urgent.FirstByteOf(kSampleOutput) == 13);
  CHECK(endless.FirstByteOf(kSampleOutput) == 0);
}

TEST_CASE("a run that is preempted again and again carries on to the right result") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  const SampleJob slow(device, SlowModel(100, 10));
  SampleJob urgent(device, CountingModel(3));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  auto result = std::async(std::launch::async, [&] { return slow.Run(); });
  while (result.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    REQUIRE(urgent.Run() == 0);
  }
  CHECK(result.get() == 0);
  CHECK(slow.FirstByteOf(kSampleOutput) == 110);
}

}  // namespace
}  // namespace trinity::test
