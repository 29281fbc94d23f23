// Real dma-bufs as the segments of a client of the ioctls.
#include <linux/dma-buf.h>

#include <bit>
#include <future>

#include "ioctl/carrier.h"
#include "tests/ioctl/sample_job.h"
#include "tests/support/transports.h"
#include "tests/system/dma_buf/frame.h"

namespace trinity::test {
namespace {

// The reason is logged by another process, which may take a moment.
bool Logs(const EmulatorUnderTest& emulator, const std::string& text) {
  return Eventually([&] { return emulator.Log().find(text) != std::string::npos; });
}

void CheckRunsOnFrames(const RawDevice& device) {
  SampleJob job(device, CountingModel(5));
  // A frame may get the number of a buffer that has been freed, which is no mistake.
  for (const SampleSegment segment : {kSampleInput, kSampleOutput}) {
    const int number = job.segments[segment].fd.get();
    RawBuffer frame = MakeFrame();
    device.Get(TRINITY_IOCTL_HWMEM_DEALLOC, trinity_ioctl_hwmem{.dbuf_fd = number});
    REQUIRE(dup2(frame.fd.get(), number) == number);
    job.segments[segment].mapping = std::move(frame.mapping);
  }
  (&job.table.As<uint32_t>())[(TRIV2_SEGMENT_OFFSETS_AT / 4) + kSampleInput] = 8192;
  for (const uint8_t value : {20, 30}) {
    job.segments[kSampleInput].mapping.bytes()[8192] = std::byte{value};
    REQUIRE(job.Run() == 0);
    CHECK(job.FirstByteOf(kSampleOutput) == value + 5);
  }
  CHECK(Eventually([&] { return CountReferences(job.segments[kSampleInput].fd) == 1; }));
}

TEST_CASE("dma-bufs serve as an input and an output, and are let go after the run") {
  ON_EMULATOR("main.resv_mem_size=1M");
  const RawDevice device;
  CheckRunsOnFrames(device);

  SampleJob job(device, CountingModel(5));
  job.segments[kSampleInput].fd = MakeHeapBuffer(O_RDONLY);
  REQUIRE(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 5);

  job.segments[kSampleOutput].fd = MakeHeapBuffer(O_RDONLY);
  CHECK(job.Run() == ECANCELED);
  CHECK(Logs(emulator, "is a read-only dma-buf, but the model writes output 0"));
  job.segments[kSampleOutput].fd = MakeHeapBuffer(O_WRONLY);
  CHECK(job.Run() == EINVAL);
  job.segments[kSampleOutput] = MakeFrame();
  (&job.table.As<uint32_t>())[(TRIV2_SEGMENT_OFFSETS_AT / 4) + kSampleOutput] = kFrameBytes;
  CHECK(job.Run() == EINVAL);

  const int frame = job.segments[kSampleOutput].fd.get();
  CHECK(device.Send(TRINITY_IOCTL_HWMEM_DEALLOC, trinity_ioctl_hwmem{.dbuf_fd = frame}) == EINVAL);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_IMPORT, frame) == EINVAL);
  CHECK(device.Send(TRINITY_IOCTL_REGISTER_MODEL, trinity_ioctl_model{.dbuf_fd = frame}) == EINVAL);
  CHECK(Logs(emulator, "can be only a segment"));
}

TEST_CASE("runs on dma-bufs are recorded and replayed") {
  if (!UsesInProcess()) return;
  const TempDir recording;
  {
    ON_EMULATOR("record.dir=" + recording.path());
    CheckRunsOnFrames(RawDevice());
  }
  ON_EMULATOR("device.backend=replay", "replay.dir=" + recording.path());
  CheckRunsOnFrames(RawDevice());
}

TEST_CASE("the checks find no mistake in the right use of dma-bufs, and find a shared output") {
  if (!UsesCuse()) return;
  ON_EMULATOR("device.check=true", "device.check_ignore=leak");
  const RawDevice device;
  CheckRunsOnFrames(device);
  CHECK_THAT(emulator.Log(), !Mentions("use-after-free") && !Mentions("in-flight"));

  SampleJob first(device, CountingModel(5));
  SampleJob second(device, CountingModel(5));
  first.segments[kSampleOutput] = MakeFrame();
  second.segments[kSampleOutput].fd = UniqueFd(dup(first.segments[kSampleOutput].fd.get()));
  REQUIRE(device.Control(TRINITY_EMUL_SUSPEND) == 0);
  auto one = std::async([&] { return first.Run(); });
  auto other = std::async([&] { return second.Run(); });
  CHECK(Logs(emulator, "shared-in-flight"));
  REQUIRE(device.Control(TRINITY_EMUL_RESUME) == 0);
  CHECK(one.get() + other.get() == 0);
}

TEST_CASE("on a private device the checks find a frame that changes in flight") {
  if (!UsesInProcess()) return;
  ON_EMULATOR("device.check=true", "device.check_ignore=leak");
  const RawDevice device;
  SampleJob job(device, CountingModel(5));
  job.segments[kSampleInput] = MakeFrame();
  REQUIRE(device.Control(TRINITY_EMUL_SUSPEND) == 0);
  auto run = std::async([&] { return job.Run(); });
  CHECK(Eventually([&] { return CountReferences(job.segments[kSampleInput].fd) > 1; }));
  device.Status();
  job.segments[kSampleInput].As<uint8_t>() = 1;
  REQUIRE(device.Control(TRINITY_EMUL_RESUME) == 0);
  CHECK(run.get() == 0);
  CHECK(Logs(emulator, "changed-in-flight"));
}

TEST_CASE("the launcher lets a dma-buf be synchronized, also from under qemu-user") {
  if (UsesCuse() || UsesInProcess()) return;
  ON_EMULATOR();
  const RawBuffer frame = MakeFrame();
  dma_buf_sync sync{DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ};
  CHECK(ioctl(frame.fd.get(), DMA_BUF_IOCTL_SYNC, &sync) == 0);
  trinity_parcel parcel{0, std::bit_cast<uint64_t>(&sync), 0, sizeof(void*)};
  parcel.own_address = std::bit_cast<uint64_t>(&parcel);
  const auto carried =
      static_cast<off_t>(uint64_t{TRINITY_CARRIER_MARK} << 32 | DMA_BUF_IOCTL_SYNC);
  CHECK(pwrite(frame.fd.get(), &parcel, sizeof parcel, carried) == 0);
  sync.flags = 0;
  CHECK((pwrite(frame.fd.get(), &parcel, sizeof parcel, carried) == -1 && errno == EINVAL));
}

}  // namespace
}  // namespace trinity::test
