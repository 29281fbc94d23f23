// Real dma-bufs as the buffers of an application of libnpu-engine.
#include "tests/host/npu.h"
#include "tests/model/sample_models.h"
#include "tests/support/transports.h"
#include "tests/system/dma_buf/frame.h"

namespace trinity::test {
namespace {

generic_buffers OnlyDmaBuf(const UniqueFd& dma_buf, uint64_t offset) {
  return Only({.dmabuf = dma_buf.get(), .offset = offset, .size = 64, .type = BUFFER_DMABUF});
}

TEST_CASE("libnpu-engine takes dma-bufs, in place or by a copy, with no finding") {
  if (UsesInProcess()) return;
  ON_EMULATOR("device.check=true");
  const Npu npu(CountingModel(5));
  const auto run = [&](const UniqueFd& input, const UniqueFd& output, uint64_t offset) {
    const input_buffers inputs = OnlyDmaBuf(input, offset);
    output_buffers outputs = OnlyDmaBuf(output, offset);
    return runNPU_sync(npu.dev, npu.model_id, &inputs, &outputs);
  };
  const RawBuffer input = MakeFrame();
  const RawBuffer output = MakeFrame();
  const UniqueFd read_only = MakeHeapBuffer(O_RDONLY);
  // The second offset is not aligned, so the library copies.
  for (const uint64_t offset : {4096, 100}) {
    input.mapping.bytes()[offset] = std::byte{20};
    REQUIRE(run(input.fd, output.fd, offset) > 0);
    CHECK(output.mapping.bytes()[offset] == std::byte{25});
    REQUIRE(run(read_only, output.fd, offset) > 0);
    CHECK(output.mapping.bytes()[offset] == std::byte{5});
    CHECK_REFUSED(run(input.fd, read_only, offset), EINVAL, "read-only dma-buf");
  }
  CHECK(Eventually([&] { return CountReferences(input.fd) == 1; }));
  CHECK_THAT(emulator.Log(), !Mentions("use-after-free") && !Mentions("in-flight"));
}

}  // namespace
}  // namespace trinity::test
