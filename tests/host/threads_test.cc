// Many threads at once. This is the test to run under ThreadSanitizer and AddressSanitizer.
#include <future>

#include "tests/host/npu.h"
#include "tests/model/sample_models.h"

namespace trinity::test {
namespace {

constexpr int kThreads = 8;
constexpr int kRequests = 10'000;
// Enough for a result to pass through scratch memory, which overlapping runs must not share.
constexpr int kSteps = 4;
constexpr size_t kTensorBytes = 64;

// Different for each request. The model adds kSteps to every byte.
Bytes Pattern(int request, int added) {
  Bytes bytes(kTensorBytes);
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::byte>((request >> (i % 2 * 8)) + i + added);
  }
  return bytes;
}

// The ways to run. Each returns no bytes if it fails, as Catch2 is for one thread only.

bool RunRequest(const Npu& npu, input_buffers inputs, output_buffers outputs) {
  int id = 0;
  return createNPU_request(npu.dev, npu.model_id, &id) == 0 &&
         setNPU_requestData(npu.dev, id, &inputs, nullptr, &outputs, nullptr) == 0 &&
         submitNPU_request(npu.dev, id) == 0 && removeNPU_request(npu.dev, id) == 0;
}

Bytes IntoOwnMemory(const Npu& npu, const input_buffers& inputs) {
  Bytes output(kTensorBytes);
  return RunRequest(npu, inputs, Only(Mapped(output))) ? output : Bytes();
}

Bytes IntoDeviceMemory(const Npu& npu, const input_buffers& inputs) {
  generic_buffer buffer{.size = kTensorBytes};
  if (allocNPU_genericBuffer(npu.dev, &buffer) != 0) return {};
  const Bytes output = RunRequest(npu, inputs, Only(buffer)) ? Contents(buffer) : Bytes();
  return cleanNPU_genericBuffer(npu.dev, &buffer) == 0 ? output : Bytes();
}

Bytes IntoNewMemory(const Npu& npu, const input_buffers& inputs) {
  output_buffers outputs{};
  return runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs) > 0 ? Take(outputs.bufs[0])
                                                                   : Bytes();
}

Bytes ThroughCallback(const Npu& npu, const input_buffers& inputs) {
  // The callback owns it, as it may still be returning when the result has arrived.
  auto* promise = new std::promise<Bytes>;
  std::future<Bytes> output = promise->get_future();
  const auto deliver = [](output_buffers* outputs, int /*req_id*/, void* data) {
    const std::unique_ptr<std::promise<Bytes>> own(static_cast<std::promise<Bytes>*>(data));
    own->set_value(Take(outputs->bufs[0]));
  };
  const int id =
      runNPU_async(npu.dev, npu.model_id, &inputs, deliver, nullptr, promise, NPUASYNC_WAIT);
  return id > 0 ? output.get() : Bytes();
}

int CountRightAnswers(const Npu& npu, int thread) {
  constexpr std::array kWays{IntoOwnMemory, IntoDeviceMemory, IntoNewMemory, ThroughCallback};
  int right = 0;
  for (int request = thread; request < kRequests; request += kThreads) {
    Bytes input = Pattern(request, 0);
    const auto run = kWays[request / kThreads % kWays.size()];
    if (run(npu, Only(Mapped(input))) == Pattern(request, kSteps)) ++right;
  }
  return right;
}

TEST_CASE("Eight threads make 10,000 requests on two devices, and each gets its own output") {
  const Bytes tvn = CountingModel(kSteps, kTensorBytes);
  const std::array<Npu, 2> devices{Npu(tvn, 0), Npu(tvn, 1)};
  std::array<std::future<int>, kThreads> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads[i] = std::async(std::launch::async, CountRightAnswers, std::cref(devices[i % 2]), i);
  }
  int right = 0;
  for (std::future<int>& thread : threads) right += thread.get();
  CHECK(right == kRequests);
}

}  // namespace
}  // namespace trinity::test
