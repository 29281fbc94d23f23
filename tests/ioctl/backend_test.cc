// The back ends, and workers that come to grief.
#include <csignal>

#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

TEST_CASE("null completes any program without touching its buffers") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  std::ranges::fill(job.segments[0].mapping.bytes(), std::byte{9});
  CHECK(job.Run() == 0);
  CHECK(std::ranges::count(job.segments[0].mapping.bytes(), std::byte{9}) == 4096);
}

TEST_CASE(
    "mrpsim passes the header, the command file for the device's TOPS and the profile's stem") {
  ON_SCRIPTED_EMULATOR("device.count=2", "device.tops=8,2", "main.prefix_share=/opt/npu",
                       "main.prefix_profile={dir}");
  const uint32_t index = GENERATE(0, 1);
  const RawDevice device(index);
  const ScriptedJob job(device);
  REQUIRE(job.Run() == 0);
  const Stage& seen = job.stage();
  CHECK(seen.header == std::string("the header"));
  CHECK(seen.prefix_share == std::string("/opt/npu"));
  CHECK(seen.cmd_path ==
        std::string("/opt/npu/mRPsim/") + (index == 0 ? "triv2.cmd" : "triv2_2tops.cmd"));
  CHECK(seen.prof_path == fmt::format("{}/ne_profile.{}", emulator.dir(), +job.input.req_id));
  CHECK(ProfilePath(device, job.input.req_id) == seen.prof_path + std::string(".rec"));
}

TEST_CASE("a library that crashes, exits or leaves no whole profile costs one request",
          "[lenient]") {
  ON_SCRIPTED_EMULATOR();
  const auto [action, reason] = GENERATE(table<Script::Action, std::string>({
      {Script::kCrash, "died of signal 11"},
      {Script::kExit, "exited with status 3"},
      {Script::kTruncateProfile, "left no profile"},
      {Script::kWriteNoProfile, "left no profile"},
  }));
  const RawDevice device;
  const ScriptedJob job(device, {action});
  CHECK(job.Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions(reason));
  CHECK(ProfilePath(device, job.input.req_id).empty());
  CHECK(ScriptedJob(device).Run() == 0);
}

TEST_CASE("a killed worker costs the request that it was running, and an idle one nothing") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  ScriptedJob running(device, kWaits);
  ScriptedJob queued(device);
  running.Start();
  queued.Submit();
  REQUIRE(kill(running.stage().worker, SIGKILL) == 0);
  CHECK(running.Wait() == ECANCELED);
  REQUIRE(queued.Wait() == 0);

  const pid_t idle = queued.stage().worker;
  REQUIRE(kill(idle, SIGKILL) == 0);
  REQUIRE(Eventually([&] { return kill(idle, 0) != 0; }));
  CHECK(queued.Run() == 0);
}

TEST_CASE("mrpsim names a library without the entry point, and a model without its header",
          "[lenient]") {
  ON_EMULATOR("device.backend=mrpsim", "mrpsim.library=libm.so.6");
  const RawDevice device;
  CHECK(ScriptedJob(device).Run() == ECANCELED);
  CHECK(RawJob(device, TextBytes("any"), {4096}).Run() == ECANCELED);
  CHECK_THAT(emulator.Log(), Mentions("libm.so.6 does not export run_triv2_emul") &&
                                 Mentions("register it as metadata_dbuf_fd"));
}

}  // namespace
}  // namespace trinity::test
