#include "toolkit/inference.h"

#include <chrono>

#include "base/text.h"

namespace trinity::toolkit {
namespace {

using model::Side;

// Someone is watching and can interrupt, so a slow machine should not be cut short.
constexpr uint32_t kTimeoutMs = 600'000;

MutableByteView BytesIn(const generic_buffer& buffer) {
  return {static_cast<std::byte*>(buffer.addr), buffer.size};
}

tensors_data_info StoredFormats(std::span<const model::TensorInfo> tensors) {
  tensors_data_info formats{};
  for (const model::TensorInfo& tensor : tensors) {
    formats.info[formats.num_info++] = {tensor.layout, DATA_TYPE_MODEL};
  }
  return formats;
}

}  // namespace

Result<Inference> Inference::Prepare(DeviceNode device, ByteView tvn_file,
                                     std::span<const Input> inputs) {
  Inference inference;
  inference.handle_ =
      std::make_shared<host::Handle>(std::make_shared<const DeviceNode>(std::move(device)));
  inference.model_id_ = TRY(inference.handle_->Register(tvn_file));
  TRY(inference.handle_->SetConstraint(inference.model_id_, {kTimeoutMs, default_priority}));

  // Converted once and ahead of the runs, which then copy nothing.
  const npubin_meta meta = TRY(model::ParseHeader(tvn_file));
  const std::vector<model::TensorInfo> input_tensors = model::TensorsOf(meta, Side::kInput);
  inference.output_tensors_ = model::TensorsOf(meta, Side::kOutput);
  inference.inputs_ = TRY(inference.Allocate(input_tensors));
  inference.outputs_ = TRY(inference.Allocate(inference.output_tensors_));
  const tensors_data_info input_formats = StoredFormats(input_tensors);
  const tensors_data_info output_formats = StoredFormats(inference.output_tensors_);
  TRY(inference.handle_->SetDataInfo(inference.model_id_, &input_formats, &output_formats));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto conversion = TRY(host::Conversion::Create(input_tensors[i], inputs[i].format));
    conversion.ToModel(inputs[i].bytes, BytesIn(inference.inputs_.bufs[i]));
  }
  return inference;
}

Result<generic_buffers> Inference::Allocate(std::span<const model::TensorInfo> tensors) {
  generic_buffers buffers{};
  for (const model::TensorInfo& tensor : tensors) {
    generic_buffer& buffer = buffers.bufs[buffers.num_buffers++];
    buffer = {.size = model::StoredSize(tensor), .type = BUFFER_MAPPED};
    TRY(handle_->buffers().Allocate(buffer));
  }
  return buffers;
}

Result<double> Inference::Run() {
  req_id_ = TRY(handle_->CreateRequest(model_id_));
  TRY(handle_->SetData(req_id_, {&inputs_, &outputs_}));
  const auto start = std::chrono::steady_clock::now();
  TRY(handle_->Submit(req_id_));
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  TRY(handle_->RemoveRequest(req_id_));
  return time.count();
}

Result<Bytes> Inference::Output(size_t index, data_type type) const {
  trinity_emul_setting compute{.key = "device.compute"};
  if (node().Send(ioctls::kEmulSetting, compute) && FieldText(compute.value) == "false") {
    return Fail(EINVAL,
                "device.compute is false, so the run has no results; leave that setting out");
  }
  const auto conversion =
      TRY(host::Conversion::Create(output_tensors_[index], {DATA_LAYOUT_NHWC, type}));
  Bytes dense(conversion.CallerSize());
  conversion.FromModel(BytesIn(outputs_.bufs[index]), dense);
  return dense;
}

Result<host::RunProfile> Inference::FetchProfile(profile_level_type level) {
  return handle_->FetchProfile(req_id_, level);
}

}  // namespace trinity::toolkit
