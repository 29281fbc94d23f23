#include "tests/host/npu.h"

#include "base/file.h"
#include "tests/support/raw_client.h"
#include "tests/support/transports.h"

namespace trinity::test {

Bytes ShapesTvn(const model::CompileOptions& options) {
  return Must(model::Compile(FileBytes(SourcePath("examples/shapes/model.tflite")), options)).tvn;
}

Bytes ShapesInput(const std::string& name) {
  return FileBytes(SourcePath("examples/shapes/cases/" + name + "/input0.bin"));
}

Bytes ShapesOutput(const std::string& name) {
  return FileBytes(SourcePath("examples/shapes/cases/" + name + "/output0.bin"));
}

Bytes MovedBy128(Bytes bytes) {
  for (std::byte& each : bytes) each ^= std::byte{0x80};
  return bytes;
}

generic_buffer Mapped(MutableByteView bytes) {
  return {.addr = bytes.data(), .size = bytes.size(), .type = BUFFER_MAPPED};
}

generic_buffers Only(const generic_buffer& buffer) { return {1, {buffer}}; }

Bytes Contents(const generic_buffer& buffer) {
  const auto* start = static_cast<const std::byte*>(buffer.addr);
  return {start, start + buffer.size};
}

Bytes Take(const generic_buffer& buffer) {
  Bytes contents = Contents(buffer);
  free(buffer.addr);
  return contents;
}

Npu::Npu(Bytes tvn, uint32_t device) {
  REQUIRE(getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, device) == 0);
  generic_buffer model = Mapped(tvn);
  REQUIRE(registerNPUmodel(dev, &model, &model_id) == 0);
  // A busy build machine can take longer than the default allows.
  REQUIRE(setNPU_constraint(dev, model_id, {60'000, default_priority}) == 0);
}

Bytes Npu::Run(Bytes input) {
  const input_buffers inputs = Only(Mapped(input));
  output_buffers outputs{};
  req_id = runNPU_sync(dev, model_id, &inputs, &outputs);
  REQUIRE(req_id > 0);
  REQUIRE(outputs.num_buffers == 1);
  return Take(outputs.bufs[0]);
}

int Npu::Request(input_buffers inputs, output_buffers* outputs) const {
  int id = 0;
  REQUIRE(createNPU_request(dev, model_id, &id) == 0);
  REQUIRE(setNPU_requestData(dev, id, &inputs, nullptr, outputs, nullptr) == 0);
  return id;
}

generic_buffer Npu::OnDevice(ByteView contents) const {
  generic_buffer buffer{.size = contents.size(), .type = BUFFER_MAPPED};
  REQUIRE(allocNPU_genericBuffer(dev, &buffer) == 0);
  std::memcpy(buffer.addr, contents.data(), contents.size());
  return buffer;
}

void ControlDevice(uint32_t control) { REQUIRE(RawDevice().Control(control) == 0); }

bool ComesToHaveRequests(npudev_h dev, uint32_t count) {
  return Eventually([&] {
    npu_status status = NPU_UNKNOWN;
    uint32_t active = 0;
    return getNPU_deviceStatus(dev, &status, &active) == 0 && active == count;
  });
}

CapturedLog::CapturedLog() : original_(dup(STDERR_FILENO)), capture_(Must(CreateMemfd("log"))) {
  dup2(capture_.get(), STDERR_FILENO);
}

CapturedLog::~CapturedLog() { dup2(original_.get(), STDERR_FILENO); }

std::string CapturedLog::Text() const {
  return std::string(AsText(FileBytes(DescriptorPath(capture_.get()))));
}

}  // namespace trinity::test
