// The stated limits, each of which is one user's own, and a disk that is full.
#include <misc/trinity_emul_faults.h>
#include <sys/fsuid.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "tests/ioctl/sample_job.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

// Repeats `step` until it fails, and returns how often it did not.
int CountUntilRefused(const std::function<int()>& step) {
  int count = 0;
  int error = 0;
  while ((error = step()) == 0 && count < 100000) ++count;
  CHECK(error == ENOMEM);
  return count;
}

int RunSomething(const RawDevice& device) { return RawJob(device, TextBytes("any"), {4096}).Run(); }

TEST_CASE("a user who has 8192 buffers gets ENOMEM, and others do not", "[root]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  // A mapping keeps a buffer without using up a descriptor. Importing is quicker than ptrace.
  std::vector<Mapping> kept;
  CHECK(CountUntilRefused([&] {
          const UniqueFd memfd(memfd_create("", MFD_ALLOW_SEALING));
          if (ftruncate(memfd.get(), 4096) != 0) return errno;
          kept.push_back(Must(Mapping::Create(memfd.get(), 4096)));
          return device.Send(TRINITY_IOCTL_EMUL_IMPORT, memfd.get());
        }) == 8192);
  CHECK_THAT(emulator.Log(), Mentions("8192 buffers, which is the limit"));
  CHECK(As(kAlice, [&] { return RunSomething(device); }) == 0);
  kept.clear();
  CHECK(Eventually([&] { return device.Status().num_buffers <= 1; }));
}

TEST_CASE("a user who has filled the memory leaves each other user an equal share", "[root]") {
  ON_EMULATOR("main.resv_mem_size=96K");
  const RawDevice device;
  // The page lasts as long as the process that allocated it.
  const auto allocate_page = [&] {
    return device.Send(TRINITY_IOCTL_HWMEM_ALLOC, trinity_ioctl_hwmem{.size = 4096});
  };
  const auto count_pages = [&] {
    int pages = 0;
    while (pages < 100 && allocate_page() == 0) ++pages;
    return pages;
  };
  CHECK(count_pages() == 24);
  CHECK(As(kAlice, count_pages) == 12);
  CHECK(Eventually([&] { return device.Status().num_buffers == 24; }));
  CHECK(As(kBob, count_pages) == 12);
  CHECK(allocate_page() == ENOMEM);
}

TEST_CASE("a user who has 4096 models gets ENOMEM, and others do not", "[root]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  const RawBuffer program = device.Allocate(4096);
  const trinity_ioctl_model model{.dbuf_fd = program.fd.get(), .metadata_dbuf_fd = -1};
  CHECK(CountUntilRefused([&] { return device.Send(TRINITY_IOCTL_REGISTER_MODEL, model); }) ==
        4096);
  CHECK(As(kAlice, [&] { return RunSomething(device); }) == 0);
}

TEST_CASE("a user who has 1024 requests gets ENOMEM, and others do not", "[root]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  job.input.output_mode = TRINITY_OUTPUT_HW;
  CHECK(CountUntilRefused([&] {
          job.TableEntry(0) = -1;  // so that it waits, and costs no time
          return job.RunWithTableAsItIs();
        }) == 1024);
  CHECK(As(kAlice, [&] { return RunSomething(device); }) == 0);
}

TEST_CASE("one user's endless HIGH request does not starve another's LOW one", "[root]") {
  ON_EMULATOR("main.num_threads=1");
  const RawDevice device;
  SampleJob endless(device, SlowModel(8000, 4 * kMegaMacsPerMs));
  endless.input.priority = TRINITY_REQ_PRIORITY_HIGH;
  Fork hog([&] { return endless.Run(); });
  REQUIRE(Eventually([&] { return endless.HasBegun(); }));
  CHECK(As(kAlice, [&] {
          SampleJob modest(device, CountingModel(3));
          modest.input.priority = TRINITY_REQ_PRIORITY_LOW;
          return modest.Run() + modest.FirstByteOf(kSampleOutput);
        }) == 13);
  CHECK(device.Status().num_active_reqs == 1);
}

TEST_CASE("an ordinary user's fault rules touch nobody else", "[root]") {
  ON_EMULATOR();
  const auto query = [] { return RawDevice().Send(TRINITY_IOCTL_GET_TOPS, uint32_t{}); };
  const auto add = [] {
    return RawDevice().Send(
        TRINITY_IOCTL_EMUL_FAULT_ADD,
        trinity_emul_fault{
            .command = TRINITY_IOCTL_GET_TOPS, .action = TRINITY_EMUL_FAULT_ERRNO, .amount = EIO});
  };
  CHECK(As(kAlice, add) == 0);
  CHECK(As(kAlice, query) == EIO);
  CHECK(As(kBob, query) == 0);
  {
    const RawDevice device;
    const auto ask_as = [&](uid_t uid) {
      setfsuid(uid);
      const Cleanup restore([] { setfsuid(0); });
      return device.Send(TRINITY_IOCTL_GET_TOPS, uint32_t{});
    };
    INFO("one thread that changes its user between queries");
    CHECK(std::vector{ask_as(0), ask_as(kAlice), ask_as(kBob)} == std::vector{0, EIO, 0});
  }
  CHECK(As(kBob, [] { return RawDevice().Send(TRINITY_IOCTL_EMUL_FAULT_CLEAR, 1U); }) == ENOENT);
  const RawDevice someone_else = UsedDevice();
  CHECK(As(kBob, add) == EPERM);
}

TEST_CASE("a full disk costs a request its profile file, and nothing more", "[root]") {
  ON_EMULATOR("main.prefix_profile={dir}/small");
  const std::string folder = emulator.dir() + "/small";
  const auto beside_emulator = [&](const std::string& script) {
    return Run({"nsenter", "--mount", "--target", std::to_string(emulator.pid()), "sh", "-c",
                script, folder});
  };
  if (beside_emulator("mount -t tmpfs -o size=16k none $0").status != 0) {
    return Skip("allow this container to mount a tmpfs");
  }
  const Cleanup unmount([&] { beside_emulator("umount -l $0"); });
  REQUIRE(beside_emulator("cat /dev/zero >$0/filler").status != 0);

  const RawDevice device;
  const SampleJob job(device, CountingModel(5));
  CHECK(job.Run() == 0);
  CHECK(job.FirstByteOf(kSampleOutput) == 15);
  CHECK(ProfileError(device, job.input.req_id) == 0);
  CHECK(ProfilePath(device, job.input.req_id).empty());
  CHECK_THAT(emulator.Log(), Mentions("No space left on device"));
  REQUIRE(beside_emulator("rm $0/filler").status == 0);
  CHECK(job.Run() == 0);
  CHECK_FALSE(ProfilePath(device, job.input.req_id).empty());
}

}  // namespace
}  // namespace trinity::test
