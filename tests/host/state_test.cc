// Models that carry state from one run to the next.
#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

#include "tests/host/npu.h"
#include "tests/model/sample_models.h"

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

// Non-blocking runs, which wait behind a first one whose callback is held up.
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
  queue.Submit(20, NPU_PRIORITY_LOW);
  const int last = queue.Submit(30, NPU_PRIORITY_HIGH);
  queue.released.set_value([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); });
  CHECK(Exchange(queue.npu, 40) == 30);
  REQUIRE(removeNPU_request(queue.npu.dev, last) == 0);
  CHECK(queue.previous == std::vector{kFresh, 10, 20});
}

TEST_CASE("A callback's blocking run cannot pass the waiting runs that share its state") {
  QueuedExchanges queue;
  const int last = queue.Submit(20, NPU_PRIORITY_MID);
  const CapturedLog log;
  Result<int> result;
  queue.released.set_value([&] { result = Exchange(queue.npu.dev, queue.npu.model_id, 99); });
  REQUIRE(removeNPU_request(queue.npu.dev, last) == 0);
  CHECK(MustFail(result).code == EBUSY);
  CHECK_THAT(log.Text(), Mentions("has state"));
  CHECK(queue.previous == std::vector{kFresh, 10});
}

TEST_CASE("A run that times out leaves the state as it was") {
  const CapturedLog log;
  // A fast machine may finish in time, and then gets more work.
  for (uint32_t mega_macs = 100 * kMegaMacsPerMs; mega_macs <= kMostMegaMacs; mega_macs *= 2) {
    const Npu npu(EchoModel(mega_macs));
    CHECK(Exchange(npu, 10) == kFresh);
    REQUIRE(setNPU_constraint(npu.dev, npu.model_id, {1, default_priority}) == 0);
    const Result<int> hurried = Exchange(npu.dev, npu.model_id, 20);
    if (hurried) continue;
    CHECK(hurried.error().code == ECANCELED);
    REQUIRE(setNPU_constraint(npu.dev, npu.model_id, {60'000, default_priority}) == 0);
    CHECK(Exchange(npu, 30) == 10);
    return;
  }
  FAIL("no run timed out");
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
