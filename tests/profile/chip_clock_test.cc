// libnpu-engine on the chip's clock. No result here depends on how fast this machine is.
#include <misc/trinity_emul.h>

#include <future>

#include "tests/host/npu.h"
#include "tests/model/sample_models.h"
#include "tests/support/transports.h"

namespace trinity::test {
namespace {

// A non-blocking run whose callback says how many outputs it has, which is 0 after a failure.
class BackgroundRun {
 public:
  BackgroundRun(npudev_h dev, Bytes model, npu_constraint constraint) {
    generic_buffer file = Mapped(model);
    uint32_t model_id = 0;
    REQUIRE(registerNPUmodel(dev, &file, &model_id) == 0);
    REQUIRE(setNPU_constraint(dev, model_id, constraint) == 0);
    const input_buffers inputs = Only(Mapped(input_));
    REQUIRE(runNPU_model(dev, model_id, NPU_INFER_NON_BLOCKING, &inputs, nullptr, Notify, this) >
            0);
  }

  uint32_t AwaitOutputs() { return outputs_.get_future().get(); }

 private:
  static void Notify(output_buffers* outputs, int /*req_id*/, void* self) {
    if (outputs->num_buffers != 0) Take(outputs->bufs[0]);
    static_cast<BackgroundRun*>(self)->outputs_.set_value(outputs->num_buffers);
  }

  Bytes input_ = Bytes(64);
  std::promise<uint32_t> outputs_;
};

TEST_CASE("on the chip's clock a handle's HIGH run preempts its LOW one", "[node]") {
  ON_EMULATOR("device.clock=device", "device.machine=" + SourcePath("examples/camera/slow.ini"));
  const Npu npu;
  // An instruction takes this chip just over 1 ms, so the first run would take over 16 s.
  BackgroundRun low(npu.dev, CountingModel(16'000), {600'000, NPU_PRIORITY_LOW});
  REQUIRE(ComesToHaveRequests(npu.dev, 1));
  BackgroundRun high(npu.dev, CountingModel(1), {4, NPU_PRIORITY_HIGH});
  CHECK(high.AwaitOutputs() == 1);
  CHECK(ComesToHaveRequests(npu.dev, 1));
  ControlDevice(TRINITY_EMUL_STOP);
  low.AwaitOutputs();
}

}  // namespace
}  // namespace trinity::test
