// A model and its inputs, from files, running on a device through libnpu-engine.
#pragma once

#include "cli/input_file.h"
#include "cli/model_flags.h"
#include "host/handle.h"

namespace trinity::cli {

// Reads a .tvn file, or compiles a .tflite one. The flags and `keep_layers` need the latter. This
// also prints the compiler's warnings, or why it refuses the model.
Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  bool keep_layers = false);

// The same for a file that has been read. It prints nothing, and its errors do not name the path.
Result<model::Compiled> ToTvn(const std::string& path, Bytes file, const ModelFlags& flags,
                              bool keep_layers);

// Reads one file for each input of the model.
Result<std::vector<Input>> ReadInputs(const npubin_meta& meta, std::span<const std::string> paths,
                                      const std::optional<PixelRange>& range = std::nullopt);

class Inference {
 public:
  // Registers the model on /dev/triv2-`device`, and puts the inputs in device memory.
  static Result<Inference> Prepare(uint32_t device, ByteView tvn_file,
                                   std::span<const Input> inputs);

  // Runs the model once, and returns how many milliseconds that took.
  Result<double> Run();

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

}  // namespace trinity::cli
