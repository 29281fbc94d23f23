// What one user can do to another. These need root, to be several users.
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

TEST_CASE("another user's models, requests and profiles look absent, except to root", "[root]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const int32_t finished_id = 500;
  CHECK(As(kAlice, [&] {
          ScriptedJob job(device);
          job.input.req_id = finished_id;
          return job.Run();
        }) == 0);
  CHECK(As(kAlice, [&] { return ProfileError(device, finished_id); }) == 0);
  CHECK(As(kBob, [&] { return ProfileError(device, finished_id); }) == ENOENT);
  CHECK(ProfileError(device, finished_id) == 0);

  ScriptedJob job(device, kWaits);
  job.Start();
  const trinity_ioctl_input input = job.input;
  const trinity_ioctl_stat_reqs ours{getpid()};
  CHECK(As(kBob, [&] { return job.Run(); }) == EINVAL);
  CHECK(As(kBob, [&] { return device.Send(TRINITY_IOCTL_DEREGISTER_MODEL, input.model_id); }) ==
        ENOENT);
  CHECK(As(kBob, [&] { return device.Send(TRINITY_IOCTL_STOP_REQUEST, input.req_id); }) ==
        (DriverUnderTest() == "lenient" ? ENOENT : ENOTTY));
  CHECK(As(kBob, [&] { return device.Call(TRINITY_IOCTL_STOP_REQUESTS); }) == 0);
  CHECK(As(kBob, [&] { return device.Get(TRINITY_IOCTL_STAT_REQS, ours).num_reqs; }) == 0);
  CHECK(As(kBob, [&] {
          return device.Get<trinity_emul_activity>(TRINITY_IOCTL_EMUL_ACTIVITY).num_reqs;
        }) == 0);
  CHECK(device.Status().num_active_reqs == 1);
}

TEST_CASE("the firmware and the controls need root only while someone else has the device open",
          "[root][not-v1]") {
  ON_EMULATOR();
  const auto unload = [] { return RawDevice().Call(TRINITY_IOCTL_IDU_SET, nullptr); };
  const auto load = [] { return RawDevice().Control(TRINITY_EMUL_LOAD); };
  CHECK(As(kBob, unload) == 0);
  CHECK(As(kBob, load) == 0);
  const RawDevice someone_else = UsedDevice();
  CHECK(As(kBob, unload) == EPERM);
  CHECK(As(kBob, load) == EPERM);
  CHECK(someone_else.Status().firmware_loaded == 1);
}

TEST_CASE("a profile file is readable by its caller and by no other user", "[root]") {
  ON_EMULATOR("device.backend=null", "main.prefix_profile={dir}");
  const RawDevice device;
  CHECK(As(kAlice, [&] { return RawJob(device, TextBytes("any"), {4096}).Run(); }) == 0);
  const std::string path = ProfilePath(device, 1);
  const auto read = [&] { return UniqueFd(open(path.c_str(), O_RDONLY)) ? 0 : errno; };
  // Some test guests have no ACLs, and then the log must say so.
  const bool has_acls = emulator.Log().find("cannot set its ACL") == std::string::npos;
  CHECK(As(kAlice, read) == (has_acls ? 0 : EACCES));
  CHECK(As(kBob, read) == EACCES);
}

TEST_CASE("picking another user's request id does not cost them their profile file",
          "[root][lenient]") {
  ON_EMULATOR("device.backend=null", "main.prefix_profile={dir}");
  const RawDevice device;
  const auto run_and_find = [&](const std::string& name) {
    RawJob job(device, TextBytes("any"), {4096});
    job.input.req_id = 7;
    return job.Run() == 0 && ProfilePath(device, 7) == emulator.dir() + name ? 0 : 1;
  };
  CHECK(run_and_find("/ne_profile.7.rec") == 0);
  CHECK(As(kBob, [&] { return run_and_find(fmt::format("/ne_profile.7.uid{}.rec", kBob)); }) == 0);
  CHECK(ProfilePath(device, 7) == emulator.dir() + "/ne_profile.7.rec");
}

TEST_CASE("an allocation that finds no room costs other users' workers no mapping", "[root]") {
  ON_SCRIPTED_EMULATOR("main.resv_mem_size=4M");
  const RawDevice device;
  const RawBuffer filler = device.Allocate(3 << 20);
  const ScriptedJob job(device);
  REQUIRE(job.Run() == 0);
  const auto is_mapped = [&] {
    const std::string maps(AsText(FileBytes(fmt::format("/proc/{}/maps", job.stage().worker))));
    struct stat segment{};
    fstat(job.segments[0].fd.get(), &segment);
    return maps.find(fmt::format(" {} ", segment.st_ino)) != std::string::npos;
  };
  const auto fail_to_allocate = [&] {
    return device.Send(TRINITY_IOCTL_HWMEM_ALLOC, trinity_ioctl_hwmem{.size = 3 << 20});
  };
  CHECK(As(kBob, fail_to_allocate) == ENOMEM);
  CHECK(is_mapped());
  CHECK(fail_to_allocate() == ENOMEM);
  CHECK(Eventually([&] { return !is_mapped(); }));
}

TEST_CASE("a worker has no capabilities and serves one user", "[root]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device);
  REQUIRE(job.Run() == 0);
  CHECK(job.stage().capabilities == 0);
  CHECK(As(kAlice, [&] {
          const ScriptedJob hers(device);
          return hers.Run() == 0 && hers.stage().worker != job.stage().worker ? 0 : 1;
        }) == 0);
}

}  // namespace
}  // namespace trinity::test
