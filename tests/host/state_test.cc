// Models that carry state from one run to the next.
#include <npu_models.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

#include "host/handle.h"
#include "tests/host/npu.h"
#include "tests/model/sample_models.h"
#include "tests/support/raw_client.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

constexpr int kFresh = -1;

// Gives a number to an EchoModel, and returns the one that the run before it gave; or an errno.
Result<int> Exchange(npudev_h dev, uint32_t model_id, int number) {
  Bytes input(64, static_cast<std::byte>(number));
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs{};
  const int id = runNPU_sync(dev, model_id, &inputs, &outputs);
  if (id < 0) return Fail(-id, "the run failed");
  return static_cast<int>(Take(outputs.bufs[0]).back()) - 2;
}

int Exchange(const Npu& npu, int number) { return Must(Exchange(npu.dev, npu.model_id, number)); }

// While the result lasts, each request takes a slot and never finishes, on a machine of any speed.
Cleanup HangEveryRun(const RawDevice& device) {
  const trinity_emul_fault rule = device.Get(
      TRINITY_IOCTL_EMUL_FAULT_ADD,
      trinity_emul_fault{.command = TRINITY_IOCTL_RUN_INPUT, .action = TRINITY_EMUL_FAULT_HANG});
  return Cleanup([&device, id = rule.id] { device.Send(TRINITY_IOCTL_EMUL_FAULT_CLEAR, id); });
}

// Non-blocking runs, after a first one whose callback is held up.
struct QueuedExchanges {
  QueuedExchanges() {
    Submit(10, NPU_PRIORITY_MID);
    held.get_future().wait();
  }

  int Submit(int number, npu_priority priority) {
    Bytes input(64, static_cast<std::byte>(number));
    const int id = npu.Request(Only(Mapped(input)), nullptr);
    REQUIRE(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
    REQUIRE(setNPU_requestCallback(npu.dev, id, Collect, this) == 0);
    REQUIRE(setNPU_requestConstraint(npu.dev, id, {60'000, priority}) == 0);
    REQUIRE(submitNPU_request(npu.dev, id) == 0);
    return id;
  }

  static void Collect(output_buffers* outputs, int /*req_id*/, void* data) {
    auto& self = *static_cast<QueuedExchanges*>(data);
    self.previous.push_back(static_cast<int>(Take(outputs->bufs[0]).back()) - 2);
    if (self.previous.size() > 1) return;
    self.held.set_value();
    self.released.get_future().get()();
  }

  std::promise<void> held;
  std::promise<std::function<void()>> released;  // with something for that callback to do
  std::vector<int> previous;
  Npu npu{EchoModel()};
};

TEST_CASE("State starts afresh, carries over, and belongs to one registration") {
  Bytes file = EchoModel();
  const Npu npu(file);
  CHECK(Exchange(npu, 10) == kFresh);
  CHECK(Exchange(npu, 20) == 10);

  generic_buffer model = Mapped(file);
  uint32_t second = 0;
  REQUIRE(registerNPUmodel(npu.dev, &model, &second) == 0);
  CHECK(Must(Exchange(npu.dev, second, 70)) == kFresh);
  CHECK(Exchange(npu, 30) == 20);
  CHECK(Must(Exchange(npu.dev, second, 80)) == 70);
}

TEST_CASE("Runs from several threads take turns at the state") {
  constexpr int kThreads = 4;
  constexpr int kRuns = 25;
  const Npu npu(EchoModel());
  std::vector<int> previous(size_t{kThreads} * kRuns);
  {
    std::array<std::jthread, kThreads> threads;
    for (int t = 0; t < kThreads; ++t) {
      threads[t] = std::jthread([&, t] {
        for (int number = t * kRuns; number < (t + 1) * kRuns; ++number) {
          previous[number] = Exchange(npu.dev, npu.model_id, number).value_or(999);
        }
      });
    }
  }
  previous.push_back(Exchange(npu, 0));
  std::ranges::sort(previous);
  std::vector<int> each_once(previous.size());
  std::iota(each_once.begin(), each_once.end(), kFresh);
  CHECK(previous == each_once);
}

TEST_CASE("Runs with state keep the order of their submission, whatever their priority or mode") {
  QueuedExchanges queue;
  ControlDevice(TRINITY_EMUL_SUSPEND);
  queue.Submit(20, NPU_PRIORITY_LOW);
  const int last = queue.Submit(30, NPU_PRIORITY_HIGH);
  ControlDevice(TRINITY_EMUL_RESUME);
  CHECK(Exchange(queue.npu, 40) == 30);
  queue.released.set_value([] {});
  REQUIRE(removeNPU_request(queue.npu.dev, last) == 0);
  CHECK(queue.previous == std::vector{kFresh, 10, 20});
}

TEST_CASE("A callback's blocking run cannot pass the waiting runs that share its state") {
  QueuedExchanges queue;
  ControlDevice(TRINITY_EMUL_SUSPEND);
  queue.Submit(20, NPU_PRIORITY_MID);
  const int last = queue.Submit(30, NPU_PRIORITY_MID);
  const CapturedLog log;
  std::promise<Result<int>> result;
  queue.released.set_value(
      [&] { result.set_value(Exchange(queue.npu.dev, queue.npu.model_id, 99)); });
  CHECK(MustFail(result.get_future().get()).code == EBUSY);
  ControlDevice(TRINITY_EMUL_RESUME);
  REQUIRE(removeNPU_request(queue.npu.dev, last) == 0);
  CHECK_THAT(log.Text(), Mentions("has state"));
  CHECK(queue.previous == std::vector{kFresh, 10, 20});
}

TEST_CASE("A reset comes after the runs that were submitted before it") {
  QueuedExchanges queue;
  const int last = queue.Submit(20, NPU_PRIORITY_MID);
  REQUIRE(resetNPUmodel_state(queue.npu.dev, queue.npu.model_id) == 0);
  CHECK(Exchange(queue.npu, 30) == kFresh);
  queue.released.set_value([] {});
  REQUIRE(removeNPU_request(queue.npu.dev, last) == 0);
  CHECK(queue.previous == std::vector{kFresh, 10});
}

TEST_CASE("A run that times out or is stopped fails, and leaves the state as it was") {
  const CapturedLog log;
  const Npu npu(EchoModel());
  CHECK(Exchange(npu, 10) == kFresh);
  const RawDevice device;
  Cleanup hang = HangEveryRun(device);
  const bool is_stopped = GENERATE(false, true);
  CHECK(setNPU_constraint(npu.dev, npu.model_id, {is_stopped ? 60'000U : 1U}) == 0);
  auto run = std::async(std::launch::async, [&] { return Exchange(npu.dev, npu.model_id, 20); });
  if (is_stopped && ComesToHaveRequests(npu.dev, 1)) ControlDevice(TRINITY_EMUL_STOP);
  const Result<int> cut_short = run.get();
  hang = {};
  CHECK(MustFail(cut_short).code == ECANCELED);
  CHECK_THAT(log.Text(), Mentions(is_stopped ? "was stopped" : "timeout_ms of 1 "));
  REQUIRE(setNPU_constraint(npu.dev, npu.model_id, {60'000}) == 0);
  CHECK(Exchange(npu, 30) == 10);
}

TEST_CASE("What a run has written of the state before it is stopped does not count") {
  const auto node = std::make_shared<const DeviceNode>(Must(DeviceNode::Open(0)));
  host::AskForExactEndings(*node);
  const host::Run run{1, Must(host::DeviceModel::Register(node, EchoModel(), {})), {60'000}};
  Must(host::Execute(run));
  const Bytes before = run.model->state().bytes;
  host::Workspace workspace = Must(run.model->TakeWorkspace());
  const host::SharedBuffer state = workspace.segments[kSampleScratch];
  run.model->ReturnWorkspace(std::move(workspace));

  const RawDevice device;
  const Cleanup hang = HangEveryRun(device);
  auto result = std::async(std::launch::async, [&] { return host::Execute(run); });
  CHECK(Eventually([&] { return device.Status().num_active_reqs == 1; }));
  REQUIRE(pwrite(state->fd(), "half", 4, 0) == 4);
  ControlDevice(TRINITY_EMUL_STOP);
  CHECK(MustFail(result.get()).code == ECANCELED);
  CHECK(run.model->state().bytes == before);
}

TEST_CASE("A tool can stop its run from another thread, also before it has begun") {
  const auto handle = Must(host::Handle::Open(0));
  const uint32_t model_id = Must(handle->Register(EchoModel()));
  const auto exchange = [&](int number, const std::stop_token& stop) -> Result<int> {
    Bytes bytes(64, static_cast<std::byte>(number));
    generic_buffers buffers = Only(Mapped(bytes));
    const int id = TRY(handle->CreateRequest(model_id));
    TRY(handle->SetData(id, {&buffers, &buffers}));
    TRY(handle->SetOptions(id, {.constraint = npu_constraint{60'000}, .stop = stop}));
    TRY(handle->Submit(id));
    return static_cast<int>(bytes.back()) - 2;
  };
  CHECK(Must(exchange(10, {})) == kFresh);
  const RawDevice device;
  ControlDevice(TRINITY_EMUL_SUSPEND);
  std::stop_source source;
  auto run = std::async(std::launch::async, exchange, 20, source.get_token());
  CHECK(Eventually([&] { return device.Status().num_active_reqs == 1; }));
  source.request_stop();
  const Result<int> stopped = run.get();
  ControlDevice(TRINITY_EMUL_RESUME);
  CHECK(MustFail(stopped).code == ECANCELED);
  CHECK(MustFail(exchange(30, source.get_token())).code == ECANCELED);
  CHECK(Must(exchange(40, {})) == 10);
}

TEST_CASE("A repeating run does not touch the state of the model's other runs") {
  const Npu npu(EchoModel());
  CHECK(Exchange(npu, 10) == kFresh);
  const int repeating = runNPU_internalInput(npu.dev, npu.model_id, NPUINPUT_HW_RECURRING, nullptr);
  REQUIRE(repeating > 0);
  CHECK(Exchange(npu, 20) == 10);
  CHECK(stopNPU_internalInput(npu.dev, repeating) == 0);
  CHECK(Exchange(npu, 30) == 20);
}

}  // namespace
}  // namespace trinity::test
