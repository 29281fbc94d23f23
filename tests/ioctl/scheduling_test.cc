// Order, timeouts, stopping, repeating, the firmware and the controls.
#include <csignal>
#include <deque>

#include "tests/ioctl/scripted.h"

namespace trinity::test {
namespace {

using namespace std::chrono_literals;

int32_t State(const RawDevice& device) { return device.Get<int32_t>(TRINITY_IOCTL_GET_STATE); }

// One that runs until released, and the rest behind it.
std::deque<ScriptedJob> FillQueue(const RawDevice& device, size_t count) {
  std::deque<ScriptedJob> jobs;
  jobs.emplace_back(device, kWaits).Start();
  while (jobs.size() < count) jobs.emplace_back(device).Submit();
  return jobs;
}

TEST_CASE("higher priority goes first, then the nearest deadline", "[lenient][policy]") {
  ON_SCRIPTED_EMULATOR("device.timeout_scale=100");
  const RawDevice device;
  std::deque<ScriptedJob> jobs = FillQueue(device, 1);
  // In the reverse of the order in which they should run.
  for (const auto& [priority, timeout_ms] :
       {std::pair{0, 10000}, {1, 90000}, {1, 30000}, {1, 0}, {2, 90000}, {2, -1}}) {
    ScriptedJob& job = jobs.emplace_back(device);
    job.input.priority = priority;
    job.input.timeout_ms = timeout_ms;
    job.Submit();
  }
  for (ScriptedJob& job : jobs) CHECK(job.Release() == 0);
  for (size_t i = 2; i < jobs.size(); ++i) {
    CHECK(jobs[i].stage().started_at_ns < jobs[i - 1].stage().started_at_ns);
  }
}

TEST_CASE("64 waiting callers hold up neither a query nor another device", "[lenient]") {
  ON_SCRIPTED_EMULATOR("device.count=2");
  const RawDevice device;
  std::deque<ScriptedJob> jobs = FillQueue(device, 64);
  CHECK(OwnStats(device).num_active_reqs == 64);
  const RawDevice other(1);
  CHECK(ScriptedJob(other).Run() == 0);
  CHECK(std::ranges::none_of(jobs, &ScriptedJob::answered));
  for (ScriptedJob& job : jobs) CHECK(job.Release() == 0);
}

TEST_CASE("a run that hangs fails at its timeout, and so does one that waits behind it") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  ScriptedJob hung(device, kWaits);
  ScriptedJob queued(device);
  hung.input.timeout_ms = 1000;
  queued.input.timeout_ms = 20;
  const auto start = std::chrono::steady_clock::now();
  hung.Submit();
  CHECK(queued.Run() == ECANCELED);
  CHECK(queued.stage().starts == 0);
  CHECK(hung.Wait() == ECANCELED);
  CHECK(std::chrono::steady_clock::now() - start >= 1s);
  CHECK(OwnRequests(device).stat[0].status == TRINITY_REQ_STATUS_ERROR);
  CHECK_THAT(emulator.Log(), Mentions("device.timeout_scale"));
  CHECK(ScriptedJob(device).Run() == 0);
}

TEST_CASE("device.timeout_scale stretches timeouts", "[policy]") {
  ON_SCRIPTED_EMULATOR("device.timeout_scale=100000");
  const RawDevice device;
  ScriptedJob job(device, kWaits);
  job.input.timeout_ms = GENERATE(int64_t{1}, INT64_MAX);
  job.Start();
  std::this_thread::sleep_for(50ms);
  CHECK(job.Release() == 0);
}

TEST_CASE("STOP_REQUESTS ends the eight requests that have a slot, and spares a ninth",
          "[lenient]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> jobs = FillQueue(device, 9);
  CHECK(OwnRequests(device).stat[7].status == TRINITY_REQ_STATUS_RUNNING);
  CHECK(OwnRequests(device).stat[8].status == TRINITY_REQ_STATUS_PENDING);
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == 0);
  for (ScriptedJob& job : jobs) CHECK(job.Wait() == 0);
  CHECK(OwnRequests(device).stat[0].status == TRINITY_REQ_STATUS_FINISHED);
  CHECK(jobs[7].stage().starts == 0);
  CHECK(jobs[8].stage().starts == 1);
}

TEST_CASE("STOP_REQUEST ends one request", "[lenient]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> jobs = FillQueue(device, 2);
  const int32_t id = jobs[0].input.req_id;
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, id) == 0);
  CHECK(jobs[0].Wait() == 0);
  CHECK(jobs[1].Wait() == 0);
  CHECK(jobs[1].stage().starts == 1);
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, id) == ENOENT);
}

TEST_CASE("in output mode HW a request repeats until stopped, taking turns with the others",
          "[lenient][policy]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> repeating;
  for (int i = 0; i < 2; ++i) {
    ScriptedJob& job = repeating.emplace_back(device);
    job.input.output_mode = TRINITY_OUTPUT_HW;
    job.input.priority = TRINITY_REQ_PRIORITY_HIGH;
    CHECK(job.Run() == 0);
  }
  CHECK(Eventually(
      [&] { return repeating[0].stage().starts > 5 && repeating[1].stage().starts > 5; }));
  ScriptedJob low(device);
  low.input.priority = TRINITY_REQ_PRIORITY_LOW;
  CHECK(low.Run() == 0);
  CHECK(OwnStats(device).num_active_reqs == 2);

  const int32_t id = repeating[0].input.req_id;
  CHECK(device.Send(TRINITY_IOCTL_STOP_REQUEST, id) == 0);
  const uint32_t stopped_at = repeating[0].stage().starts;
  const uint32_t other_at = repeating[1].stage().starts;
  CHECK(Eventually([&] { return repeating[1].stage().starts > other_at + 5; }));
  CHECK(repeating[0].stage().starts == stopped_at);
  CHECK(ProfileError(device, id) == ENOENT);
}

TEST_CASE("without firmware runs fail with EFAULT, until IDU_SET loads some", "[not-v1]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  const ScriptedJob job(device);
  const int fd = job.table.fd.get();
  std::deque<ScriptedJob> running = FillQueue(device, 1);
  CHECK(device.Call(TRINITY_IOCTL_IDU_SET, nullptr) == 0);
  CHECK(running[0].Wait() == ECANCELED);
  CHECK(State(device) == TRINITY_STATE_PAUSE);
  CHECK(job.Run() == EFAULT);
  CHECK(device.Call(TRINITY_IOCTL_RUN_INPUT, BadPointer()) == EFAULT);
  CHECK(device.Call(TRINITY_IOCTL_STOP_REQUESTS) == EFAULT);

  CHECK(device.Send(TRINITY_IOCTL_IDU_SET, trinity_ioctl_idu{fd, fd, fd, fd}) == 0);
  CHECK(job.Run() == 0);
  CHECK(device.Send(TRINITY_IOCTL_IDU_SET, trinity_ioctl_idu{fd, fd, fd, 999}) == EINVAL);
  CHECK(job.Run() == EFAULT);
}

TEST_CASE(
    "a suspended device holds requests back until it resumes, they time out or a signal comes",
    "[node]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  REQUIRE(Triv2({"control", "suspend"}).status == 0);
  CHECK(State(device) == TRINITY_STATE_PAUSE);
  ScriptedJob impatient(device);
  impatient.input.timeout_ms = 20;
  CHECK(impatient.Run() == ETIMEDOUT);

  const ScriptedJob interrupted(device);
  signal(SIGUSR2, [](int) {});
  Fork client([&] { return interrupted.Run(); });
  REQUIRE(Eventually([&] { return device.Status().num_active_reqs == 1; }));
  kill(client.pid(), SIGUSR2);
  CHECK(client.Wait() == EAGAIN);

  ScriptedJob patient(device);
  patient.Submit();
  CHECK(OwnRequests(device).num_reqs == 0);
  REQUIRE(Triv2({"control", "resume"}).status == 0);
  CHECK(patient.Wait() == 0);
}

TEST_CASE("the controls stop requests, and reset unloads the firmware as well", "[node][lenient]") {
  ON_SCRIPTED_EMULATOR();
  const RawDevice device;
  std::deque<ScriptedJob> jobs = FillQueue(device, 1);
  REQUIRE(Triv2({"control", "stop"}).status == 0);
  CHECK(jobs[0].Wait() == 0);

  jobs = FillQueue(device, 9);
  REQUIRE(Triv2({"control", "reset"}).status == 0);
  CHECK(jobs[0].Wait() == 0);
  CHECK(jobs[8].Wait() == ECANCELED);
  CHECK(ScriptedJob(device).Run() == EFAULT);
  REQUIRE(Triv2({"control", "load"}).status == 0);
  CHECK(ScriptedJob(device).Run() == 0);
  CHECK(device.Control(99) == EINVAL);
}

}  // namespace
}  // namespace trinity::test
