// A model on a device, run through the same code as libnpu-engine's requests.
#include <atomic>
#include <bit>
#include <mutex>

#include "base/cleanup.h"
#include "host/checks.h"
#include "host/conversion.h"
#include "profile/report/formats.h"
#include "python/native/description.h"
#include "python/native/device.h"
#include "python/native/reply.h"
#include "python/native/source.h"
#include "python/native/stop.h"
#include "toolkit/diagnostics.h"
#include "toolkit/model_file.h"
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
  ~RegisteredModel() override { std::ignore = device->handle.Unregister(id); }

  std::shared_ptr<OpenDevice> device;
  uint32_t id = 0;
  std::shared_ptr<host::DeviceModel> on_device;
  std::mutex state_turn;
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
std::string SaturationWarnings(std::span<const model::TensorInfo> inputs,
                               const ArrayBuffers& given) {
  std::string lines;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const generic_buffer& buffer = given.buffers.bufs[i];
    const std::string warning =
        host::DescribeSaturation({static_cast<const std::byte*>(buffer.addr), buffer.size},
                                 given.formats.info[i].type, inputs[i]);
    if (!warning.empty()) lines += fmt::format("input {}: {}\n", i, warning);
  }
  return lines;
}

// Python keeps the state, so that a model can leave the device without losing it.
Status SubmitWithState(RegisteredModel& model, int request, const Array& array) {
  const MutableByteView state(std::bit_cast<std::byte*>(array.address), array.bytes);
  Bytes& on_device = model.on_device->state().bytes;
  const std::scoped_lock turn(model.state_turn);
  on_device.assign(state.begin(), state.end());
  TRY(model.device->handle.Submit(request));
  std::ranges::copy(on_device, state.begin());
  return {};
}

}  // namespace

// Gives the model's id and description as JSON, a NUL, and the start of its .tvn file. The program
// and the weights stay on the device alone.
TRIV2_EXPORT Reply* triv2_load(uint64_t device_id, const Source* source, bool keep_layers) {
  return Answer([&]() -> Result<std::string> {
    model::CompileOptions options = source->Options();
    options.keep_layers = keep_layers;
    const auto compiled = toolkit::ToTvn(source->path, TRY(source->Read()), options);
    if (!compiled) {
      return Fail(EINVAL, "{}: {}", source->path, toolkit::Worded(compiled.error(), AsKeyword));
    }
    toolkit::Json facts = TRY(DescribeModel(*compiled));
    const std::shared_ptr<OpenDevice> device = TRY(Find<OpenDevice>(device_id));
    auto model = std::make_shared<RegisteredModel>();
    model->device = device;
    model->id = TRY(device->handle.Register(compiled->tvn));
    model->on_device = TRY(device->handle.ModelOnDevice(model->id));
    // A pool's workers end without running any clean-up, which is no mistake of the user's.
    host::NoteOwnModel(device->node(), model->on_device->driver_id());
    const size_t head = sizeof(npubin_meta) + model::ExtendedSize(model->on_device->meta());
    facts["id"] = AddObject(std::move(model));
    return (toolkit::JsonText(facts) + '\0').append(AsText(compiled->tvn).substr(0, head));
  });
}

// `arrays` has the inputs, the outputs, and the state if the model has any. `stop_id` may be 0.
// Gives any warnings.
TRIV2_EXPORT Reply* triv2_run(uint64_t id, const Array* arrays, uint32_t timeout_ms,
                              uint64_t stop_id) {
  return Answer([&]() -> Result<std::string> {
    const auto model = TRY(Find<RegisteredModel>(id));
    host::Handle& handle = model->device->handle;
    const auto& inputs = model->on_device->tensors(model::Side::kInput);
    const size_t num_outputs = model->on_device->meta().output_seg_num;
    const ArrayBuffers in({arrays, inputs.size()});
    ArrayBuffers out({arrays + inputs.size(), num_outputs});
    host::RequestOptions options{.constraint = npu_constraint{timeout_ms, default_priority}};
    options.stop = TRY(StopTokenOf(stop_id));
    const int request = TRY(handle.CreateRequest(model->id));
    const Cleanup forget([&] { std::ignore = handle.ForgetRequest(request); });
    TRY(handle.SetOptions(request, options));
    TRY(handle.SetData(request, {&in.buffers, &out.buffers, &in.formats, &out.formats}));
    TRY(model->on_device->state_segment()
            ? SubmitWithState(*model, request, arrays[inputs.size() + num_outputs])
            : handle.Submit(request));
    model->latest_request = request;
    return SaturationWarnings(inputs, in);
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
        TRY(toolkit::ProfileOfRequest(model->device->node(), model->latest_request));
    for (const profile::Level level : {kLayer, kInstruction, kOperation}) {
      if (LevelName(level) != level_name) continue;
      return profile::JsonReport(std::array{profile::Report(profile, level)});
    }
    return Fail(EINVAL, "there is no level {}", level_name);
  });
}

}  // namespace trinity::python
