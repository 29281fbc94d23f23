// Non-blocking runs.
#include <misc/trinity_emul.h>
#include <sys/wait.h>

#include <algorithm>
#include <future>

#include "tests/host/npu.h"
#include "tests/model/sample_models.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

using Results = std::vector<std::pair<int, Bytes>>;

// Submits runs while the callback of a first one holds up theirs.
class HeldQueue {
 public:
  HeldQueue() {
    REQUIRE(Async("noise", NPUASYNC_WAIT) > 0);
    held_.get_future().wait();
  }
  HeldQueue(const HeldQueue&) = delete;
  ~HeldQueue() {
    if (npu.dev != nullptr) Finish();
  }

  int Async(const char* name, npu_async_mode mode) {
    Bytes input = ShapesInput(name);
    const input_buffers inputs = Only(Mapped(input));
    const int id = runNPU_async(npu.dev, npu.model_id, &inputs, Collect, &sequence, this, mode);
    std::ranges::fill(input, std::byte{0});  // which must not matter any more
    return id;
  }

  int Submit(const char* name, npu_priority priority) {
    Bytes input = ShapesInput(name);
    const int id = npu.Request(Only(Mapped(input)), nullptr);
    REQUIRE(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
    REQUIRE(setNPU_requestCallback(npu.dev, id, Collect, this) == 0);
    REQUIRE(setNPU_requestConstraint(npu.dev, id, {60'000, priority}) == 0);
    REQUIRE(submitNPU_request(npu.dev, id) == 0);
    return id;
  }

  void Release() {
    if (!std::exchange(is_released_, true)) released_.set_value();
  }

  // Lets the queue go on and releases the handle, which waits for it.
  Results Finish() {
    Release();
    putNPUdevice(std::exchange(npu.dev, nullptr));
    return {results_.begin() + 1, results_.end()};
  }

  Npu npu;
  uint64_t sequence = 0;

 private:
  static void Collect(output_buffers* outputs, int req_id, void* data) {
    auto& self = *static_cast<HeldQueue*>(data);
    self.results_.emplace_back(req_id,
                               outputs->num_buffers == 1 ? Take(outputs->bufs[0]) : Bytes());
    if (self.results_.size() > 1) return;
    self.held_.set_value();
    self.released_.get_future().wait();
  }

  std::promise<void> held_;
  std::promise<void> released_;
  bool is_released_ = false;
  Results results_;
};

TEST_CASE("NPUASYNC_WAIT runs every input, in order") {
  HeldQueue queue;
  const int star = queue.Async("star", NPUASYNC_WAIT);
  const int ring = queue.Async("ring", NPUASYNC_WAIT);
  CHECK(std::cmp_equal(queue.sequence, ring));
  CHECK(queue.Finish() == Results{{star, ShapesOutput("star")}, {ring, ShapesOutput("ring")}});
}

TEST_CASE("a profile that is asked for too early is not that of the request's earlier run") {
  const Npu npu;
  Bytes input = ShapesInput();
  Bytes output(ShapesOutput().size());
  output_buffers outputs = Only(Mapped(output));
  const int id = npu.Request(Only(Mapped(input)), &outputs);
  REQUIRE(submitNPU_request(npu.dev, id) == 0);
  REQUIRE(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
  ControlDevice(TRINITY_EMUL_SUSPEND);
  REQUIRE(submitNPU_request(npu.dev, id) == 0);
  npu_profile profile{};
  CHECK_REFUSED(getNPU_profile(npu.dev, id, &profile), ENOENT, "has not finished");
  ControlDevice(TRINITY_EMUL_RESUME);
  REQUIRE(removeNPU_request(npu.dev, id) == 0);
  CHECK(getNPU_profile(npu.dev, id, &profile) == 0);
  putNPU_profile(&profile);
}

TEST_CASE("of two threads that submit one request at once, one is refused") {
  HeldQueue queue;
  const Npu& npu = queue.npu;
  const CapturedLog quiet;
  Bytes input = ShapesInput();
  Bytes output(ShapesOutput().size());
  output_buffers outputs = Only(Mapped(output));
  const int id = npu.Request(Only(Mapped(input)), &outputs);
  REQUIRE(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
  // A full queue keeps the first of them inside its call.
  for (int i = 0; i < 256; ++i) REQUIRE(queue.Async("star", NPUASYNC_WAIT) > 0);
  const auto submit = [&] { return submitNPU_request(npu.dev, id); };
  auto first = std::async(std::launch::async, submit);
  auto second = std::async(std::launch::async, submit);
  CHECK(Eventually([&] { return quiet.Text().find("still running") != std::string::npos; }));
  queue.Release();
  CHECK(first.get() + second.get() == -EBUSY);
  queue.Finish();
}

TEST_CASE("NPUASYNC_DROP_OLD replaces a waiting input, but not a submitted request") {
  HeldQueue queue;
  const int cross = queue.Submit("cross", NPU_PRIORITY_MID);
  CHECK(queue.Async("star", NPUASYNC_DROP_OLD) > 0);
  const int ring = queue.Async("ring", NPUASYNC_DROP_OLD);
  CHECK(queue.Finish() == Results{{cross, ShapesOutput("cross")}, {ring, ShapesOutput("ring")}});
}

TEST_CASE("NPUASYNC_DROP_NEW refuses an input while another waits") {
  HeldQueue queue;
  const int star = queue.Async("star", NPUASYNC_DROP_NEW);
  CHECK_REFUSED(queue.Async("ring", NPUASYNC_DROP_NEW), EBUSY, "still waiting");
  CHECK(queue.Finish() == Results{{star, ShapesOutput("star")}});
}

TEST_CASE("A handle's runs are on the device at once, where a higher priority goes first") {
  const Npu npu(SlowModel(200, kMegaMacsPerMs));
  Bytes input(64);
  std::vector<int> order;
  const auto note = [](output_buffers* outputs, int req_id, void* data) {
    free(outputs->bufs[0].addr);
    static_cast<std::vector<int>*>(data)->push_back(req_id);
  };
  std::vector<int> ids;
  ControlDevice(TRINITY_EMUL_SUSPEND);
  for (const npu_priority priority : {NPU_PRIORITY_LOW, NPU_PRIORITY_HIGH}) {
    const int id = ids.emplace_back(npu.Request(Only(Mapped(input)), nullptr));
    CHECK(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
    CHECK(setNPU_requestCallback(npu.dev, id, note, &order) == 0);
    CHECK(setNPU_requestConstraint(npu.dev, id, {60'000, priority}) == 0);
    CHECK(submitNPU_request(npu.dev, id) == 0);
    CHECK(ComesToHaveRequests(npu.dev, ids.size()));
  }
  CHECK_REFUSED(submitNPU_request(npu.dev, ids[0]), EBUSY, "still running");
  ControlDevice(TRINITY_EMUL_RESUME);
  for (const int id : ids) REQUIRE(removeNPU_request(npu.dev, id) == 0);
  CHECK(order == std::vector{ids[1], ids[0]});
}

TEST_CASE("Each callback of a burst comes in order, and can fetch its profile") {
  struct Context {
    npudev_h dev;
    std::vector<int> with_profiles;
  };
  Npu npu(CountingModel(1));
  Context context{npu.dev};
  const auto fetch = [](output_buffers* outputs, int req_id, void* data) {
    auto& self = *static_cast<Context*>(data);
    npu_profile profile{};
    if (getNPU_profile(self.dev, req_id, &profile) == 0) self.with_profiles.push_back(req_id);
    putNPU_profile(&profile);
    free(outputs->bufs[0].addr);
  };
  Bytes input(64);
  const input_buffers inputs = Only(Mapped(input));
  std::vector<int> ids(200);
  for (int& id : ids) {
    id = runNPU_async(npu.dev, npu.model_id, &inputs, fetch, nullptr, &context, NPUASYNC_WAIT);
  }
  putNPUdevice(std::exchange(npu.dev, nullptr));
  CHECK(context.with_profiles == ids);
}

TEST_CASE("A run whose input is an earlier run's output waits for it") {
  Npu npu(CountingModel(1));
  std::array<Bytes, 2> ends{Bytes(64), Bytes(64)};
  generic_buffer from = Mapped(ends[0]);
  for (int i = 1; i <= 20; ++i) {
    const input_buffers inputs = Only(from);
    from = i < 20 ? npu.OnDevice(ends[0]) : Mapped(ends[1]);
    output_buffers outputs = Only(from);
    const auto priority = i == 1 ? NPU_PRIORITY_LOW : NPU_PRIORITY_HIGH;
    REQUIRE(setNPU_constraint(npu.dev, npu.model_id, {60'000, priority}) == 0);
    if (i == 1) ControlDevice(TRINITY_EMUL_SUSPEND);
    CHECK(runNPU_model(npu.dev, npu.model_id, NPU_INFER_NON_BLOCKING, &inputs, &outputs, nullptr,
                       nullptr) > 0);
  }
  ControlDevice(TRINITY_EMUL_RESUME);
  putNPUdevice(std::exchange(npu.dev, nullptr));
  CHECK(ends[1] == Bytes(64, std::byte{20}));
}

TEST_CASE("A forked child is refused its parent's handle, and cannot harm it") {
  HeldQueue queue;
  const CapturedLog log;
  const pid_t child = fork();
  if (child == 0) {
    const int result = queue.Async("star", NPUASYNC_WAIT);
    putNPUdevice(queue.npu.dev);
    _exit(result == -EINVAL && Npu().Run(ShapesInput()) == ShapesOutput() ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK_THAT(log.Text(), Mentions("after fork"));
  CHECK(queue.npu.Run(ShapesInput()) == ShapesOutput());
}

TEST_CASE("A waiting run outlives the registration of its model") {
  HeldQueue queue;
  const int star = queue.Async("star", NPUASYNC_WAIT);
  CHECK(unregisterNPUmodel(queue.npu.dev, queue.npu.model_id) == 0);
  CHECK(queue.Finish() == Results{{star, ShapesOutput("star")}});
}

TEST_CASE("A run that fails calls back with no outputs") {
  HeldQueue queue;
  Bytes file = ShapesTvn();
  const auto meta = Load<npubin_meta>(file);
  file[file.size() - meta.weight_size - meta.program_size] ^= std::byte{0xFF};  // now foreign
  generic_buffer model = Mapped(file);
  REQUIRE(registerNPUmodel(queue.npu.dev, &model, &queue.npu.model_id) == 0);
  const int id = queue.Async("star", NPUASYNC_WAIT);
  const CapturedLog log;
  CHECK(queue.Finish() == Results{{id, {}}});
  CHECK_THAT(log.Text(), Mentions("the run failed after"));
}

TEST_CASE("Removing a non-blocking request waits for its outputs") {
  const Npu npu;
  Bytes input = ShapesInput();
  Bytes output(6);
  output_buffers outputs = Only(Mapped(output));
  const int id = npu.Request(Only(Mapped(input)), &outputs);
  REQUIRE(setNPU_requestMode(npu.dev, id, NPU_INFER_NON_BLOCKING) == 0);
  REQUIRE(submitNPU_request(npu.dev, id) == 0);
  CHECK(removeNPU_request(npu.dev, id) == 0);
  CHECK(output == ShapesOutput());
}

TEST_CASE("A callback may fetch its profile, remove its request and release the handle") {
  struct Context {
    npudev_h dev;
    std::promise<std::array<int, 2>> results;
  };
  Npu npu;
  Bytes input = ShapesInput();
  const int id = npu.Request(Only(Mapped(input)), nullptr);
  // The callback owns it, as it may still be returning when this test ends.
  auto* context = new Context{std::exchange(npu.dev, nullptr)};
  auto results = context->results.get_future();
  const auto clean_up = [](output_buffers* outputs, int req_id, void* data) {
    const std::unique_ptr<Context> own(static_cast<Context*>(data));
    npu_profile profile;
    const std::array codes{getNPU_profile(own->dev, req_id, &profile),
                           removeNPU_request(own->dev, req_id)};
    putNPU_profile(&profile);
    free(outputs->bufs[0].addr);
    putNPUdevice(own->dev);
    own->results.set_value(codes);
  };
  REQUIRE(setNPU_requestCallback(context->dev, id, clean_up, context) == 0);
  const auto mode = GENERATE(NPU_INFER_BLOCKING, NPU_INFER_NON_BLOCKING);
  REQUIRE(setNPU_requestMode(context->dev, id, mode) == 0);
  REQUIRE(submitNPU_request(context->dev, id) == 0);
  CHECK(results.get() == std::array{0, 0});
}

}  // namespace
}  // namespace trinity::test
