// The node itself, the queries, and what all commands have in common.
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "ioctl/device_node.h"
#include "ioctl/stand_in.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

TEST_CASE("the device identifies itself as the hardware") {
  ON_EMULATOR();
  const RawDevice device;
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_VERSION) == 0x03020000);
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_API_LEVEL) == 12);
  CHECK(device.Get<int32_t>(TRINITY_IOCTL_GET_STATE) == TRINITY_STATE_READY);
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_TOPS) == 8);
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_DSPM) == 0x30000);
}

TEST_CASE("only its own command tells that it is an emulator") {
  ON_EMULATOR("main.resv_mem_size=1M");
  const RawDevice device;
  const auto identity = device.Get<trinity_emul_identity>(TRINITY_IOCTL_EMUL_IDENTITY);
  CHECK(identity.signature == TRINITY_EMUL_SIGNATURE);
  CHECK(identity.backend == std::string("sim"));
  CHECK(identity.transport == (UsesCuse()        ? TRINITY_EMUL_CUSE
                               : UsesInProcess() ? TRINITY_EMUL_IN_PROCESS
                                                 : TRINITY_EMUL_LAUNCHER));
  const auto setting =
      device.Get(TRINITY_IOCTL_EMUL_SETTING, trinity_emul_setting{"main.resv_mem_size"});
  CHECK(setting.value == std::string("1048576"));
  CHECK(device.Send(TRINITY_IOCTL_EMUL_SETTING, trinity_emul_setting{"main.nothing"}) == EINVAL);
}

TEST_CASE("eight devices have their own TOPS and share one request counter", "[lenient]") {
  ON_EMULATOR("device.count=8", "device.tops=8,2,8,2,8,2,8,2");
  if (!UsesInProcess()) REQUIRE(ListNodes().size() == 8);
  for (uint32_t index = 0; index < 8; ++index) {
    const RawDevice device(index);
    CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_TOPS) == (index % 2 == 0 ? 8 : 2));
    CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_NEXT_REQUEST) == index + 1);
  }
}

TEST_CASE("the node is a character device that offers nothing but ioctls", "[node]") {
  ON_EMULATOR();
  const RawDevice device;
  struct stat by_name{};
  struct stat by_descriptor{};
  if (GENERATE(false, true)) device.Get<uint32_t>(TRINITY_IOCTL_GET_VERSION);
  REQUIRE(stat("/dev/triv2-0", &by_name) == 0);
  REQUIRE(fstat(device.fd(), &by_descriptor) == 0);
  CHECK(S_ISCHR(by_name.st_mode));
  CHECK(by_descriptor.st_mode == by_name.st_mode);
  CHECK(by_descriptor.st_rdev == by_name.st_rdev);
  CHECK(access("/dev/triv2-0", R_OK | W_OK) == 0);
  CHECK(access("/dev/triv2-1", F_OK) == -1);

  // A stand-in reads and writes as /dev/null does.
  char byte = 0;
  const int refusal = UsesCuse() ? EINVAL : IsStandIn("/dev/triv2-0") ? 0 : EBADF;
  CHECK((read(device.fd(), &byte, 1) < 0 ? errno : 0) == refusal);
  CHECK((write(device.fd(), &byte, 1) < 0 ? errno : 0) == refusal);
  CHECK(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, device.fd(), 0) == MAP_FAILED);
  pollfd ready{device.fd(), POLLIN | POLLOUT};
  CHECK(poll(&ready, 1, 0) == 1);
}

TEST_CASE("an unknown command gives ENOTTY, and the log says what to do") {
  ON_EMULATOR();
  const RawDevice device;
  CHECK(device.Call(_IO(TRINITY_MAGIC, 150)) == ENOTTY);
  CHECK_THAT(emulator.Log(), Mentions("no command 0x00008896; see <misc/trinity.h>"));
  const unsigned long unpacked_alloc = 0x40188815;
  CHECK(device.Send(unpacked_alloc, std::array<uint64_t, 3>{1, 4096}) == ENOTTY);
  CHECK_THAT(emulator.Log(), Mentions("has the number of HWMEM_ALLOC"));
  CHECK(device.Send(TRINITY_IOCTL_RUN_INTERNAL_REQ, dev_t{}) == ENOTTY);
  CHECK(isatty(device.fd()) == 0);
  CHECK(device.Get<uint32_t>(TRINITY_IOCTL_GET_VERSION) == 0x03020000);
}

TEST_CASE("a bad pointer gives EFAULT or EACCES, as the driver has it for each command",
          "[node][lenient]") {
  ON_EMULATOR();
  const RawDevice device;
  for (const unsigned long command :
       {TRINITY_IOCTL_GET_VERSION, TRINITY_IOCTL_GET_API_LEVEL, TRINITY_IOCTL_GET_STATE,
        TRINITY_IOCTL_GET_TOPS, TRINITY_IOCTL_GET_DSPM, TRINITY_IOCTL_GET_NEXT_REQUEST,
        TRINITY_IOCTL_HWMEM_ALLOC, TRINITY_IOCTL_HWMEM_DEALLOC, TRINITY_IOCTL_REGISTER_MODEL,
        TRINITY_IOCTL_DEREGISTER_MODEL, TRINITY_IOCTL_STOP_REQUEST, TRINITY_IOCTL_FPGA_MEMCPY}) {
    CAPTURE(_IOC_NR(command));
    CHECK(device.Call(command, BadPointer()) == EFAULT);
    CHECK(device.Call(command, nullptr) == EFAULT);
  }
  for (const unsigned long command :
       {TRINITY_IOCTL_RUN_INPUT, TRINITY_IOCTL_STAT_CURRENT_APP, TRINITY_IOCTL_STAT_APPS,
        TRINITY_IOCTL_STAT_REQS, TRINITY_IOCTL_GET_PROFILE_META, TRINITY_IOCTL_GET_PROFILE_BUFF,
        TRINITY_IOCTL_IDU_SET}) {
    CAPTURE(_IOC_NR(command));
    CHECK(device.Call(command, BadPointer()) == EACCES);
  }
  void* read_only = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(device.Call(TRINITY_IOCTL_GET_VERSION, read_only) == EFAULT);
  CHECK(device.Call(TRINITY_IOCTL_STAT_APPS, read_only) == EACCES);
}

TEST_CASE("the trace level logs each ioctl with its caller, arguments, result and time") {
  ON_EMULATOR("debug.log_level=trace");
  const RawDevice device;
  device.Get<uint32_t>(TRINITY_IOCTL_GET_VERSION);
  device.Send(TRINITY_IOCTL_DEREGISTER_MODEL, uint64_t{0x70001});
  const std::string caller = fmt::format("triv2-0 ioctl_test[{}] uid {}: ", getpid(), getuid());
  CHECK_THAT(emulator.Log(),
             Mentions(caller + "GET_VERSION(0x3020000) = 0 (") && Mentions(" us)") &&
                 Mentions(caller + "DEREGISTER_MODEL(0x70001) = ENOENT: no such model"));
}

}  // namespace
}  // namespace trinity::test
