#include "cli/inference.h"

#include <chrono>

#include "base/file.h"
#include "base/text.h"

namespace trinity::cli {
namespace {

using model::Side;

// Someone is watching and can interrupt, so a slow machine should not be cut short.
constexpr uint32_t kTimeoutMs = 600'000;

MutableByteView BytesIn(const generic_buffer& buffer) {
  return {static_cast<std::byte*>(buffer.addr), buffer.size};
}

}  // namespace

Result<model::Compiled> ToTvn(const std::string& path, Bytes file, const ModelFlags& flags,
                              bool keep_layers) {
  // Whatever is no .tvn file gets the complaint that suits its name.
  if (model::IsSourceModel(file) ||
      (Lowercase(path).ends_with(".tflite") && !model::ParseTvn(file))) {
    model::CompileOptions options = TRY(flags.ToOptions());
    options.name = path.substr(path.rfind('/') + 1);
    options.keep_layers = keep_layers;
    return model::Compile(file, options);
  }
  TRY(model::ParseTvn(file));
  TRY(flags.RequireNone());
  if (keep_layers) {
    return Fail(EINVAL, "a compiled model does not keep its layers; give the .tflite file");
  }
  return model::Compiled{std::move(file)};
}

Result<model::Compiled> LoadModel(const std::string& path, const ModelFlags& flags,
                                  bool keep_layers) {
  auto compiled = ToTvn(path, TRY(ReadFile(path, model::kMaxTvnBytes)), flags, keep_layers);
  if (!compiled && compiled.error().code == ENOTSUP) {
    // A refusal has several lines, which a returned error would escape.
    fmt::print(stderr, "{}: {}\n", Printable(path), compiled.error().reason);
    return Fail(ENOTSUP, "cannot compile {}", path);
  }
  if (!compiled) return Fail(compiled.error().code, "{}: {}", path, compiled.error().reason);
  PrintWarnings(path, compiled->warnings);
  return compiled;
}

Result<std::vector<Input>> ReadInputs(const npubin_meta& meta, std::span<const std::string> paths,
                                      const std::optional<PixelRange>& range) {
  if (paths.size() != meta.input_seg_num) {
    return Fail(EINVAL,
                "the model takes {} input file(s), not {}; `triv2 inspect` lists its inputs",
                meta.input_seg_num, paths.size());
  }
  std::vector<Input> inputs;
  for (const model::TensorInfo& tensor : model::TensorsOf(meta, Side::kInput)) {
    const std::string& path = paths[inputs.size()];
    const Input& input = inputs.emplace_back(TRY(ReadInput(path, tensor, range)));
    if (!input.warning.empty()) PrintWarnings(path, {&input.warning, 1});
  }
  return inputs;
}

Result<Inference> Inference::Prepare(uint32_t device, ByteView tvn_file,
                                     std::span<const Input> inputs) {
  Inference inference;
  inference.handle_ = TRY(host::Handle::Open(device, host::OutputOwner::kCaller));
  const DeviceNode& node = inference.handle_->node();
  const auto status = TRY(node.Query(ioctls::kEmulStatus));
  if (status.suspended != 0) {
    fmt::print(stderr, "triv2: the device is suspended; waiting for `triv2 control resume`\n");
  }
  inference.model_id_ = TRY(inference.handle_->Register(tvn_file));
  TRY(inference.handle_->SetConstraint(inference.model_id_, {kTimeoutMs, default_priority}));

  // Converted once and ahead of the runs, which then copy nothing.
  const npubin_meta meta = TRY(model::ParseHeader(tvn_file));
  const std::vector<model::TensorInfo> input_tensors = model::TensorsOf(meta, Side::kInput);
  inference.output_tensors_ = model::TensorsOf(meta, Side::kOutput);
  inference.inputs_ = TRY(inference.Allocate(input_tensors));
  inference.outputs_ = TRY(inference.Allocate(inference.output_tensors_));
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
  const auto conversion =
      TRY(host::Conversion::Create(output_tensors_[index], {DATA_LAYOUT_NHWC, type}));
  Bytes dense(conversion.CallerSize());
  conversion.FromModel(BytesIn(outputs_.bufs[index]), dense);
  return dense;
}

Result<host::RunProfile> Inference::FetchProfile(profile_level_type level) {
  return handle_->FetchProfile(req_id_, level);
}

}  // namespace trinity::cli
