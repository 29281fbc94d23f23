// A model on a device, run through the same code as libnpu-engine's requests.
#include <atomic>
#include <bit>

#include "base/cleanup.h"
#include "host/handle.h"
#include "profile/report/formats.h"
#include "python/native/device.h"
#include "python/native/reply.h"
#include "toolkit/input_file.h"
#include "toolkit/request_profile.h"

namespace trinity::python {

// A dense numpy array.
struct Array {
  uint64_t address;
  uint64_t bytes;
  uint64_t float_width;  // 4 or 8 for real values, and 0 for stored ones
};

namespace {

struct RegisteredModel final : Object {
  std::shared_ptr<OpenDevice> device;  // outlasts the handle
  std::unique_ptr<host::Handle> handle;
  uint32_t id = 0;
  std::vector<model::TensorInfo> inputs;
  size_t num_outputs = 0;
  std::atomic<int> latest_request = 0;  // that succeeded
};

struct ArrayBuffers {
  explicit ArrayBuffers(std::span<const Array> arrays) {
    for (const auto& [address, bytes, float_width] : arrays) {
      const data_type real = float_width == 4 ? DATA_TYPE_FLOAT32 : DATA_TYPE_FLOAT64;
      formats.info[formats.num_info++] = {DATA_LAYOUT_NHWC,
                                          float_width == 0 ? DATA_TYPE_MODEL : real};
      buffers.bufs[buffers.num_buffers++] = {
          .addr = std::bit_cast<void*>(address), .size = bytes, .type = BUFFER_MAPPED};
    }
  }

  generic_buffers buffers{};
  tensors_data_info formats{};
};

// A line for each input whose real values look unfit for it.
std::string SaturationWarnings(const RegisteredModel& model, const ArrayBuffers& given) {
  std::string lines;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const generic_buffer& buffer = given.buffers.bufs[i];
    const std::string warning =
        toolkit::WarnOfSaturation({static_cast<const std::byte*>(buffer.addr), buffer.size},
                                  given.formats.info[i].type, model.inputs[i]);
    if (!warning.empty()) lines += fmt::format("input {}: {}\n", i, warning);
  }
  return lines;
}

}  // namespace

TRIV2_EXPORT Reply* triv2_register(uint64_t device_id, const std::byte* tvn, size_t size) {
  return Answer([&]() -> Result<std::string> {
    auto model = std::make_shared<RegisteredModel>();
    model->device = TRY(Find<OpenDevice>(device_id));
    model->handle = std::make_unique<host::Handle>(
        std::make_shared<const DeviceNode>(TRY(model->device->OpenAgain())));
    model->id = TRY(model->handle->Register({tvn, size}));
    const npubin_meta meta = TRY(model::ParseHeader({tvn, size}));
    model->inputs = model::TensorsOf(meta, model::Side::kInput);
    model->num_outputs = meta.output_seg_num;
    return std::to_string(AddObject(std::move(model)));
  });
}

// `arrays` has the inputs and then the outputs. Gives any warnings.
TRIV2_EXPORT Reply* triv2_run(uint64_t id, const Array* arrays, uint32_t timeout_ms) {
  return Answer([&]() -> Result<std::string> {
    const auto model = TRY(Find<RegisteredModel>(id));
    host::Handle& handle = *model->handle;
    const ArrayBuffers in({arrays, model->inputs.size()});
    ArrayBuffers out({arrays + model->inputs.size(), model->num_outputs});
    const int request = TRY(handle.CreateRequest(model->id));
    const Cleanup forget([&] { std::ignore = handle.ForgetRequest(request); });
    TRY(handle.SetOptions(request, {.constraint = npu_constraint{timeout_ms, default_priority}}));
    TRY(handle.SetData(request, {&in.buffers, &out.buffers, &in.formats, &out.formats}));
    TRY(handle.Submit(request));
    model->latest_request = request;
    return SaturationWarnings(*model, in);
  });
}

// Gives what `triv2 profile --json` would print for the latest run. Fails with ENOENT if there has
// been none, or the device has dropped its profile.
TRIV2_EXPORT Reply* triv2_profile(uint64_t id, const char* level_name) {
  return Answer([&]() -> Result<std::string> {
    using enum profile::Level;
    const auto model = TRY(Find<RegisteredModel>(id));
    if (model->latest_request == 0) return Fail(ENOENT, "the model has not run");
    const profile::Profile profile =
        TRY(toolkit::ProfileOfRequest(model->handle->node(), model->latest_request));
    for (const profile::Level level : {kLayer, kInstruction, kOperation}) {
      if (LevelName(level) != level_name) continue;
      return profile::JsonReport(std::array{profile::Report(profile, level)});
    }
    return Fail(EINVAL, "there is no level {}", level_name);
  });
}

}  // namespace trinity::python
