// A model and its inputs, running on a device through libnpu-engine.
#pragma once

#include "host/handle.h"
#include "toolkit/input_file.h"

namespace trinity::toolkit {

class Inference {
 public:
  // Registers the model on the device, and puts the inputs in device memory.
  static Result<Inference> Prepare(DeviceNode device, ByteView tvn_file,
                                   std::span<const Input> inputs);

  // Runs the model once, and returns how many milliseconds that took.
  Result<double> Run();

  const DeviceNode& node() const { return handle_->node(); }

  // The rest describe the latest run.
  int req_id() const { return req_id_; }
  const std::vector<model::TensorInfo>& output_tensors() const { return output_tensors_; }
  // Dense and NHWC; in the model's own type by default.
  Result<Bytes> Output(size_t index, data_type type = DATA_TYPE_MODEL) const;
  Result<host::RunProfile> FetchProfile(profile_level_type level = PROFILE_LEVEL_EXT_META);

 private:
  Inference() = default;
  Result<generic_buffers> Allocate(std::span<const model::TensorInfo> tensors);

  std::shared_ptr<host::Handle> handle_;
  uint32_t model_id_ = 0;
  std::vector<model::TensorInfo> output_tensors_;
  input_buffers inputs_{};
  output_buffers outputs_{};
  int req_id_ = 0;
};

}  // namespace trinity::toolkit
