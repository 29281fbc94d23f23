// Profiles, their files, and statistics.
#include <sys/prctl.h>
#include <sys/stat.h>

#include <filesystem>

#include "profile/rec_file.h"
#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

constexpr uint32_t kRecordBytes = sizeof(triv2_op_profile);

int ReadProfile(const RawDevice& device, int32_t id, uint32_t position, uint32_t size, void* into) {
  return device.Send(TRINITY_IOCTL_GET_PROFILE_BUFF,
                     trinity_ioctl_profile_buff{id, position, size, into});
}

trinity_ioctl_profile_meta Meta(const RawDevice& device, int32_t id) {
  return device.Get(TRINITY_IOCTL_GET_PROFILE_META, trinity_ioctl_profile_meta{id});
}

// Returns the request's id.
int32_t RunWithRecords(const RawDevice& device, uint32_t count) {
  const ScriptedJob job(device, {.num_records = count});
  REQUIRE(job.Run() == 0);
  return job.input.req_id;
}

TEST_CASE("a profile can be read in any part, any number of times, after its file has closed") {
  ON_SCRIPTED_EMULATOR();
  const int32_t id = RunWithRecords(RawDevice(), 3);
  const RawDevice device;
  CHECK(Meta(device, id).total_cycles == 30);
  CHECK(Meta(device, id).total_ops == 3);
  CHECK(Meta(device, id).profile_size == 3 * kRecordBytes);

  std::array<triv2_op_profile, 3> records{};
  CHECK(ReadProfile(device, id, 0, sizeof records, &records) == 0);
  CHECK(records[2].op_name == std::string("SCRIPTED"));
  CHECK(records[2].cycles == 7);
  std::array<int64_t, 2> words{-1, -1};
  CHECK(ReadProfile(device, id, kRecordBytes + offsetof(triv2_op_profile, end_cycles), 8, &words) ==
        0);
  CHECK(words == std::array<int64_t, 2>{17, -1});
  CHECK(ReadProfile(device, id, sizeof records, 0, nullptr) == 0);
}

TEST_CASE("a profile read leaves its argument, and what lies behind it, as they were") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  triv2_op_profile record{};
  struct [[gnu::packed]] {
    trinity_ioctl_profile_buff buff;
    uint32_t behind;
  } argument{{RunWithRecords(device, 1), 0, kRecordBytes, &record}, 77};
  const auto before = argument;
  CHECK(device.Call(TRINITY_IOCTL_GET_PROFILE_BUFF, &argument) == 0);
  CHECK(std::ranges::equal(BytesOf(argument), BytesOf(before)));
}

TEST_CASE("a profile read fails with ENOENT, then ERANGE, then EACCES") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const int32_t id = RunWithRecords(device, 1);
  CHECK(ProfileError(device, id + 1) == ENOENT);
  CHECK(device.Send(TRINITY_IOCTL_EMUL_PROFILE_PATH, trinity_emul_profile_path{id + 1}) == ENOENT);
  CHECK(ReadProfile(device, id + 1, 0, 9999, BadPointer()) == ENOENT);
  CHECK(ReadProfile(device, id, 0, kRecordBytes + 1, BadPointer()) == ERANGE);
  CHECK(ReadProfile(device, id, 2, UINT32_MAX, BadPointer()) == ERANGE);
  CHECK(ReadProfile(device, id, 0, kRecordBytes, BadPointer()) == EACCES);
}

TEST_CASE("profile reads work on both sides of CUSE's limit of 128 KiB") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const int32_t id = RunWithRecords(device, 4096);
  for (const uint32_t size : {131052U, 131053U, 4096 * kRecordBytes}) {
    std::vector<triv2_op_profile> records(4096);
    REQUIRE(ReadProfile(device, id, 0, size, records.data()) == 0);
    const int64_t last = (size - 1) / kRecordBytes;
    CHECK(records[last].end_cycles == 10 * last + 7);
    CHECK(ReadProfile(device, id, 0, size, BadPointer()) == EACCES);
  }
}

TEST_CASE("with profile.consume a profile goes once its last byte has been read") {
  ON_SCRIPTED_EMULATOR("profile.consume=true");
  const RawDevice device;
  const int32_t id = RunWithRecords(device, 2);
  triv2_op_profile record{};
  CHECK(ReadProfile(device, id, 0, kRecordBytes, &record) == 0);
  CHECK(ReadProfile(device, id, kRecordBytes, kRecordBytes, BadPointer()) == EACCES);
  CHECK(ReadProfile(device, id, kRecordBytes, kRecordBytes, &record) == 0);
  CHECK(ProfileError(device, id) == ENOENT);
}

TEST_CASE("of profiles with one id, a process reads its own newest", "[node][lenient]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const auto run_as_77 = [&](uint32_t count) {
    ScriptedJob job(device, {.num_records = count});
    job.input.req_id = 77;
    return job.Run() == 0 ? static_cast<int>(Meta(device, 77).total_ops) : -1;
  };
  CHECK(run_as_77(1) == 1);
  CHECK(run_as_77(2) == 2);
  CHECK(Fork([&] { return run_as_77(5); }).Wait() == 5);
  CHECK(Meta(device, 77).total_ops == 2);
}

TEST_CASE("an application keeps its last 32 requests, with their profiles and private files",
          "[node]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  std::vector<std::string> paths;
  for (job.input.req_id = 100; job.input.req_id < 140; ++job.input.req_id) {
    REQUIRE(job.Run() == 0);
    paths.push_back(ProfilePath(device, job.input.req_id));
  }
  CHECK(OwnStats(device).num_total_reqs == 32);
  CHECK(OwnRequests(device).num_reqs == 10);
  CHECK(OwnRequests(device).stat[0].req_id == 108);
  CHECK(ProfileError(device, 107) == ENOENT);
  CHECK_FALSE(std::filesystem::exists(paths[7]));
  CHECK(Must(profile::ReadRecFile(paths[8])).req_id == 108);
}

TEST_CASE("in the private folder, a file is written when it is first asked for", "[node]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  for (job.input.req_id = 1; job.input.req_id <= 2; ++job.input.req_id) REQUIRE(job.Run() == 0);
  // Files are written in order, so the first would be there by now.
  const std::filesystem::path second = ProfilePath(device, 2);
  const std::string first = second.parent_path() / "ne_profile.1.rec";
  CHECK_FALSE(std::filesystem::exists(first));
  CHECK(ProfilePath(device, 1) == first);
  CHECK(ProfilePath(device, 1) == first);
  CHECK(Must(profile::ReadRecFile(first)).req_id == 1);
}

TEST_CASE("in a named folder files are kept, private, and never written through a planted link") {
  ON_EMULATOR("device.backend=null", "main.prefix_profile={dir}");
  const RawDevice device;
  RawJob job(device, TextBytes("any"), {4096});
  const std::string path = emulator.dir() + "/ne_profile.1.rec";
  const std::string victim = emulator.dir() + "/victim";
  std::filesystem::create_symlink(victim, path);
  for (job.input.req_id = 1; job.input.req_id < 40; ++job.input.req_id) REQUIRE(job.Run() == 0);
  struct stat info{};
  REQUIRE(lstat(path.c_str(), &info) == 0);
  CHECK(info.st_mode == (S_IFREG | 0600));
  CHECK(Must(profile::ReadRecFile(path)).records.size() == 1);
  CHECK_FALSE(std::filesystem::exists(victim));
}

TEST_CASE("a profile folder that cannot be written costs only the file") {
  ON_EMULATOR("device.backend=null", "main.prefix_profile={dir}/profiles");
  const RawDevice device;
  const RawJob job(device, TextBytes("any"), {4096});
  std::filesystem::remove(emulator.dir() + "/profiles");
  std::filesystem::create_symlink("/dev/null", emulator.dir() + "/profiles");
  CHECK(job.Run() == 0);
  CHECK(Meta(device, job.input.req_id).total_ops == 1);
  CHECK(ProfilePath(device, job.input.req_id).empty());
  CHECK_THAT(emulator.Log(), Mentions("gets no profile file"));
}

TEST_CASE("profile.write_files=false leaves no file, even where the back end needs one") {
  ON_SCRIPTED_EMULATOR("profile.write_files=false", "main.prefix_profile={dir}/profiles");
  const RawDevice device;
  CHECK(Meta(device, RunWithRecords(device, 2)).total_ops == 2);
  CHECK(Eventually([&] { return std::filesystem::is_empty(emulator.dir() + "/profiles"); }));
}

TEST_CASE("the next call after a close sees it, however busy the file was") {
  ON_EMULATOR();
  const RawDevice observer = UsedDevice();
  for (const int calls : {1, 8, 9, 100}) {
    {
      const RawDevice busy;
      const RawBuffer buffer = busy.Allocate(10);
      for (int i = 0; i < calls; ++i) busy.Status();
    }
    CHECK(OwnStats(observer).status == TRINITY_APP_STATUS_TERMINATED);
  }
}

TEST_CASE("an application's record starts with its first buffer, and follows open and close") {
  ON_EMULATOR();
  const RawDevice device;
  CHECK(OwnStats(device).status == TRINITY_APP_STATUS_PENDING);
  CHECK(OwnStats(device).app_id == getpid());
  trinity_ioctl_stat_apps apps{.num_apps = 9, .stat = {{.app_id = -1}, {.app_id = -2}}};
  CHECK(device.Get(TRINITY_IOCTL_STAT_APPS, apps).num_apps == 0);

  const RawBuffer buffer = std::async(std::launch::async, [&] {
                             prctl(PR_SET_NAME, "allocator");
                             return device.Allocate(10);
                           }).get();
  REQUIRE(Eventually([&] { return OwnStats(device).status == TRINITY_APP_STATUS_STARTED; }));
  apps = device.Get(TRINITY_IOCTL_STAT_APPS, apps);
  CHECK(apps.num_apps == 1);
  CHECK(apps.stat[0].app_id == getpid());
  CHECK(apps.stat[0].name == std::string("allocator"));
  CHECK(apps.stat[1].app_id == -2);

  UsedDevice();
  CHECK(OwnStats(device).status == TRINITY_APP_STATUS_TERMINATED);
  CHECK(OwnStats(RawDevice()).status == TRINITY_APP_STATUS_STARTED);
}

TEST_CASE("STAT_REQS gives a request's ids, priority, status and times") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.Start();
  usleep(30000);
  REQUIRE(job.Release() == 0);
  const trinity_ioctl_stat_reqs list = OwnRequests(device);
  CHECK(list.app_id == getpid());
  REQUIRE(list.num_reqs == 1);
  CHECK(list.stat[0].req_id == job.input.req_id);
  CHECK(list.stat[0].model_id == job.input.model_id);
  CHECK(list.stat[0].priority == TRINITY_REQ_PRIORITY_MID);
  CHECK(list.stat[0].status == TRINITY_REQ_STATUS_FINISHED);
  CHECK(list.stat[0].infer_time >= 30);
  CHECK(device.Get(TRINITY_IOCTL_STAT_REQS, trinity_ioctl_stat_reqs{1, 5}).num_reqs == 0);
}

TEST_CASE("no run fails for want of a record, and busy applications spare a quiet one's profile",
          "[node][lenient]") {
  ON_EMULATOR("device.backend=null");
  const RawDevice device;
  const RawJob quiet(device, TextBytes("any"), {4096});
  REQUIRE(quiet.Run() == 0);
  const RawJob busy(device, TextBytes("any"), {4096});
  for (int app = 0; app < 40; ++app) {
    const int runs = app < 5 ? 32 : 1;
    Fork client([&] {
      int errors = 0;
      for (int run = 0; run < runs; ++run) errors += busy.Run();
      return errors;
    });
    CHECK(client.Wait() == 0);
  }
  CHECK(ProfileError(device, quiet.input.req_id) == 0);
  CHECK(device.Get<trinity_emul_activity>(TRINITY_IOCTL_EMUL_ACTIVITY).num_apps <= 32);
}

TEST_CASE("triv2 status shows devices, applications, memory and requests", "[node]") {
  ON_SCRIPTED_EMULATOR("device.count=2", "device.tops=8,2", "main.resv_mem_size=64M");
  const RawDevice device(1);
  prctl(PR_SET_NAME, "sly\x1b[2J");
  ScriptedJob job(device, kWaits);
  prctl(PR_SET_NAME, "ioctl_test");
  job.Start();
  CHECK_THAT(Triv2({"status"}).out, Mentions("/dev/triv2-1: ready, 2 TOPS, mrpsim back end") &&
                                        Mentions("16.0 KiB of 64.0 MiB") &&
                                        Mentions("sly\\x1b[2J") && Mentions("running"));
  CHECK_THAT(Triv2({"status", "--json"}).out, Mentions("\"memory_used_bytes\": 16384") &&
                                                  Mentions(fmt::format("\"pid\": {}", getpid())));
  const Process watch({BuildPath("bin/triv2"), "status", "--watch", "--json"});
  CHECK(Eventually([&] { return std::ranges::count(watch.OutputSoFar(), '\n') == 2; }));
}

}  // namespace
}  // namespace trinity::test
