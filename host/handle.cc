// The handle itself, and its models. handle_requests.cc has the rest.
#include "host/handle.h"

#include <atomic>

#include "base/log.h"
#include "host/c_values.h"
#include "host/posted_drivers.h"

namespace trinity::host {
namespace {

using model::Side;

// Applications key their tables by id across all handles, and take 0 to mean "none".
std::atomic<uint32_t> next_model_id = 1;

Status CheckTensorIndex(uint32_t index, size_t count) {
  if (index < count) return {};
  return Fail(EINVAL, "the index is {}, but the model has {} such tensors", index, count);
}

}  // namespace

Status CheckConstraint(const npu_constraint& constraint) {
  if (NumberOf(constraint.priority) > NPU_PRIORITY_HIGH) {
    return Fail(EINVAL, "{} is not an npu_priority", NumberOf(constraint.priority));
  }
  if (NumberOf(constraint.notimode) > NPU_POLLING) {
    return Fail(EINVAL, "{} is not an npu_notimode", NumberOf(constraint.notimode));
  }
  return {};
}

Result<std::shared_ptr<Handle>> Handle::Open(uint32_t node_index) {
  // Nothing more may be asked here: ONE's unit tests imitate a device that answers only this.
  SharedNode node = TRY(OpenNode(node_index));
  const auto version = TRY(node->Query(ioctls::kGetVersion));
  if (version >> TRINITY_SHIFT_DEV != TRINITY_DEV_VISION2) {
    return Fail(ENODEV, "{} has version {:#010x}, which is not that of a TRIV2",
                NodePath(node_index), version);
  }
  return std::make_shared<Handle>(std::move(node));
}

Handle::Handle(SharedNode node) : node_(std::move(node)), buffers_(node_) {}

Handle::~Handle() {
  Drain();
  UnregisterAll();
}

Result<uint32_t> Handle::Register(ByteView tvn_file,
                                  const std::optional<ExternalSections>& external) {
  PrepareDevice(*node_);
  AskForExactEndings(*node_);
  Model model{TRY(DeviceModel::Register(node_, tvn_file, external))};
  model.input_formats.assign(model.device->meta().input_seg_num, kUndeclared);
  model.output_formats.assign(model.device->meta().output_seg_num, kUndeclared);
  const uint32_t id = next_model_id++;
  model.device->Introduce(id);
  const std::scoped_lock lock(mutex_);
  models_.emplace(id, std::move(model));
  return id;
}

Status Handle::Unregister(uint32_t model_id) {
  std::unique_lock lock(mutex_);
  TRY(FindModel(model_id));
  const auto model = models_.extract(model_id);
  std::vector<int> repeating;
  for (const auto& [id, repeat] : repeats_) {
    if (repeat.model_id == model_id) repeating.push_back(id);
  }
  lock.unlock();
  for (const int id : repeating) {
    if (const Status stopped = StopRepeating(id); !stopped) {
      log::Warning("{}", stopped.error().reason);
    }
  }
  return {};
}

void Handle::UnregisterAll() {
  std::vector<uint32_t> ids;
  std::unique_lock lock(mutex_);
  ids.reserve(models_.size());
  for (const auto& [id, model] : models_) ids.push_back(id);
  lock.unlock();
  // This fails only if another thread got there first.
  for (const uint32_t id : ids) std::ignore = Unregister(id);
}

Status Handle::SetDataInfo(uint32_t model_id, const tensors_data_info* inputs,
                           const tensors_data_info* outputs) {
  const std::scoped_lock lock(mutex_);
  Model& model = *TRY(FindModel(model_id));
  Formats in = TRY(ParseFormats(*model.device, Side::kInput, inputs, model.input_formats));
  Formats out = TRY(ParseFormats(*model.device, Side::kOutput, outputs, model.output_formats));
  model.input_formats = std::move(in);
  model.output_formats = std::move(out);
  return {};
}

Status Handle::SetConstraint(uint32_t model_id, const npu_constraint& constraint) {
  TRY(CheckConstraint(constraint));
  const std::scoped_lock lock(mutex_);
  TRY(FindModel(model_id))->constraint = constraint;
  return {};
}

Result<uint64_t> Handle::TensorSize(uint32_t model_id, Side side, uint32_t index) {
  const Model model = TRY(CopyOfModel(model_id));
  const Formats& formats = side == Side::kInput ? model.input_formats : model.output_formats;
  TRY(CheckTensorIndex(index, formats.size()));
  return DeclaredSize(model.device->tensors(side)[index], formats[index]);
}

Result<std::string> Handle::TensorName(uint32_t model_id, Side side, uint32_t index) {
  const std::shared_ptr<DeviceModel> model = TRY(CopyOfModel(model_id)).device;
  TRY(CheckTensorIndex(index, model->tensors(side).size()));
  const size_t inputs = model->tensors(Side::kInput).size();
  const auto& table = model->layers();
  if (!table || table->edges.size() != inputs + model->tensors(Side::kOutput).size()) {
    return Fail(ENODATA, "the model's file has no names; compile it again with `triv2 compile`");
  }
  return table->edges[(side == Side::kInput ? 0 : inputs) + index].name;
}

Result<std::shared_ptr<DeviceModel>> Handle::ModelOnDevice(uint32_t model_id) {
  return TRY(CopyOfModel(model_id)).device;
}

Status Handle::ResetState(uint32_t model_id) {
  const std::shared_ptr<DeviceModel> model = TRY(CopyOfModel(model_id)).device;
  if (!model->state_segment()) return {};
  TRY(queue_.AwaitRunsOf(*model, {}));
  const Cleanup turn = TRY(model->state().TakeTurn({}));
  model->state().bytes.clear();
  return {};
}

Result<Handle::Model*> Handle::FindModel(uint32_t model_id) {
  const auto found = models_.find(model_id);
  if (found != models_.end()) return &found->second;
  return Fail(ENOENT, "model {} is not registered with this handle", model_id);
}

Result<Handle::Model> Handle::CopyOfModel(uint32_t model_id) {
  const std::scoped_lock lock(mutex_);
  return *TRY(FindModel(model_id));
}

}  // namespace trinity::host
