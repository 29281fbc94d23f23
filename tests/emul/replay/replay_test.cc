// Record and replay on a device.
#include <filesystem>

#include "profile/rec_file.h"
#include "tests/emul/replay/local_run.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

// The same run, in a device's buffers.
class DeviceRun : public RawJob {
 public:
  DeviceRun(const RawDevice& device, const LocalRun& run)
      : RawJob(device, run.program,
               {run.header.segment_size, run.header.segment_size + run.header.segment_num},
               BytesOf(run.header)) {
    for (size_t i = 0; i < segments.size(); ++i) {
      std::ranges::copy(run.segments[i], segments[i].mapping.bytes().begin());
    }
  }

  volatile uint8_t& FirstByteOf(SampleSegment segment) const {
    return segments[segment].As<uint8_t>();
  }
};

int64_t CyclesOf(const RawDevice& device, const RawJob& job) {
  return device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{job.input.req_id})
      .total_cycles;
}

void CheckRecordsBothDevices(const std::string& folder) {
  LocalRun run(SlowModel(5, 1));
  std::vector<int64_t> cycles;
  for (const uint32_t index : {0, 1}) {
    const RawDevice device(index);
    const DeviceRun job(device, run);
    REQUIRE(job.Run() == 0);
    cycles.push_back(CyclesOf(device, job));
  }
  CHECK(cycles[0] < cycles[1]);
  CHECK(Must(run.Replay(folder, 8)).total_cycles == cycles[0]);
  CHECK(Must(run.Replay(folder, 2)).total_cycles == cycles[1]);
  CHECK(run.FirstOutputByte() == 15);
}

TEST_CASE("the simulator's runs are recorded, with a profile for each kind of device") {
  ON_EMULATOR("device.count=2", "device.tops=8,2", "record.dir={dir}/runs");
  CheckRecordsBothDevices(emulator.dir() + "/runs");
}

TEST_CASE("so are those of a library behind mRPsim's entry point") {
  ON_EMULATOR("device.count=2", "device.tops=8,2", "record.dir={dir}", "device.backend=mrpsim",
              "mrpsim.library=" + StagedPath("lib/libtriv2-sim.so"));
  CheckRecordsBothDevices(emulator.dir());
}

TEST_CASE("a run that overwrites its input is recorded under the input that it was given") {
  ON_EMULATOR("record.dir={dir}");
  const RawDevice device;
  LocalRun run(CountingModel(5));
  const DeviceRun job(device, run);
  job.FillTable();
  job.TableEntry(kSampleOutput) = job.TableEntry(kSampleInput);
  REQUIRE(job.RunWithTableAsItIs() == 0);
  REQUIRE(job.FirstByteOf(kSampleInput) == 15);
  Must(run.Replay(emulator.dir()));
  CHECK(run.FirstOutputByte() == 15);
}

TEST_CASE("a run keeps its key when it is preempted, and resumes on another worker") {
  ON_EMULATOR("record.dir={dir}", "main.num_threads=1");
  const RawDevice device;
  LocalRun run(SlowModel(100, 10 * kMegaMacsPerMs));
  const DeviceRun slow(device, run);
  DeviceRun urgent(device, LocalRun(SlowModel(8000, 4 * kMegaMacsPerMs)));
  urgent.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  urgent.input.timeout_ms = 200;

  auto result = std::async(std::launch::async, [&] { return slow.Run(); });
  const MutableByteView scratch = slow.segments[kSampleScratch].mapping.bytes();
  REQUIRE(Eventually([&] { return scratch[64] != std::byte{0}; }));
  slow.FirstByteOf(kSampleInput) = 77;  // the first step has read it
  CHECK(urgent.Run() == ECANCELED);     // its timeout kills the worker
  CHECK(slow.FirstByteOf(kSampleOutput) == 0);
  REQUIRE(result.get() == 0);
  Must(run.Replay(emulator.dir()));
  CHECK(run.FirstOutputByte() == 110);
}

TEST_CASE("a run that cannot be recorded fails alone") {
  ON_EMULATOR("record.dir={dir}/runs");
  const RawDevice device;
  const DeviceRun job(device, LocalRun(CountingModel(1)));
  std::filesystem::rename(emulator.dir() + "/runs", emulator.dir() + "/away");
  CHECK(job.Run() == ECANCELED);
  CHECK(RawJob(device, TextBytes("any"), {4096}).Run() == ECANCELED);
  CHECK_THAT(emulator.Log(),
             Mentions("cannot be recorded") && Mentions("register it as metadata_dbuf_fd"));
  std::filesystem::rename(emulator.dir() + "/away", emulator.dir() + "/runs");
  CHECK(job.Run() == 0);
}

TEST_CASE("replay answers with the outputs and the profile, and a miss fails alone") {
  ON_EMULATOR("device.backend=replay", "replay.dir={dir}", "device.count=2", "device.tops=8,2");
  const LocalRun run(CountingModel(1));
  Must(Record(run, emulator.dir()));
  const RawDevice device;
  DeviceRun job(device, run);

  job.FirstByteOf(kSampleInput) = 11;
  CHECK(job.Run() == ECANCELED);
  CHECK(DeviceRun(RawDevice(1), run).Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("differs in input 0") && Mentions("recorded on 8 TOPS"));

  job.segments[kSampleInput] = device.Allocate(8192, run.segments[kSampleInput]);
  job.segments[kSampleInput].mapping.bytes().back() = std::byte{1};
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 110);
  CHECK(CyclesOf(device, job) == 1000);
  const profile::Profile file = Must(profile::ReadRecFile(ProfilePath(device, job.input.req_id)));
  CHECK(file.records == SampleProfile().records);
  CHECK(file.req_id == job.input.req_id);
}

}  // namespace
}  // namespace trinity::test
