#include "host/device_model.h"

#include <algorithm>

#include "base/log.h"
#include "host/checks.h"
#include "model/program.h"

namespace trinity::host {
namespace {

using model::Side;

// As many as the device runs at once. A burst of more threads than that gives its memory back.
constexpr size_t kMaxIdleWorkspaces = 8;

Result<Region> CopyToDevice(const SharedNode& node, ByteView contents, uint64_t size) {
  Region region = Region::Of(TRY(DeviceBuffer::Allocate(node, size)));
  std::ranges::copy(contents, region.bytes.begin());
  return region;
}

// The extended metadata may hold something else, which only costs the profile its layers.
std::shared_ptr<const model::LayerTable> ReadLayers(ByteView extended) {
  if (extended.empty()) return nullptr;
  Result<model::LayerTable> table = model::DecodeLayerTable(extended);
  if (!table) log::Warning("profiles of this model will have no layers: {}", table.error().reason);
  if (!table || table->origins.empty()) return nullptr;
  return std::make_shared<const model::LayerTable>(*std::move(table));
}

// Returns the number of instructions. A program of another compiler is the back end's to judge.
Result<uint32_t> CheckProgram(const DeviceNode& node, ByteView program,
                              const model::LayerTable* layers) {
  if (!model::IsOwnProgram(program)) return layers != nullptr ? layers->origins.size() : 0;
  const auto identity = node.Identify();
  if (!identity && identity.error().code == ENOTTY) {
    return Fail(ENOEXEC,
                "{}, and a program from `triv2 compile` runs nowhere else; use `triv2 run`",
                identity.error().reason);
  }
  TRY(identity);
  return TRY(model::DecodeProgram(program)).size();
}

Status CheckExternal(const Region& region, uint64_t size, const char* name) {
  if (!region.device) {
    return Fail(EINVAL, "the {} buffer must be a BUFFER_DMABUF, or from allocNPU_genericBuffer",
                name);
  }
  if (region.bytes.size() < size) {
    return Fail(EINVAL, "the {} buffer has {} bytes, but the model needs {}", name,
                region.bytes.size(), size);
  }
  return {};
}

}  // namespace

Result<Cleanup> ModelState::TakeTurn(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!freed_.wait(lock, stop, [this] { return !is_taken_; })) {
    return Fail(ECANCELED, "the run was stopped while it waited for the model's state");
  }
  is_taken_ = true;
  return Cleanup([this] {
    const std::scoped_lock relock(mutex_);
    is_taken_ = false;
    freed_.notify_all();
  });
}

Result<std::shared_ptr<DeviceModel>> DeviceModel::Register(
    const SharedNode& node, ByteView file, const std::optional<ExternalSections>& external) {
  const model::Tvn tvn = TRY(model::ParseTvn(file));
  // The driver would report success at once, and leave the outputs as they were.
  if (tvn.program.empty()) return Fail(EINVAL, "the model has no program");
  auto model = std::make_shared<DeviceModel>(node, tvn);
  const uint32_t num_instructions = TRY(CheckProgram(*node, tvn.program, model->layers_.get()));
  TRY(external ? model->Adopt(*external) : model->Upload(tvn));
  TRY(model->Announce(tvn, num_instructions));
  return model;
}

DeviceModel::DeviceModel(SharedNode node, const model::Tvn& tvn)
    : node_(std::move(node)),
      meta_(tvn.meta),
      inputs_(model::TensorsOf(meta_, Side::kInput)),
      outputs_(model::TensorsOf(meta_, Side::kOutput)),
      layers_(ReadLayers(tvn.extended)) {}

DeviceModel::~DeviceModel() {
  if (!registration_) return;
  uint64_t id = registration_->id;
  const auto done = node_->Send(ioctls::kDeregisterModel, id);
  if (!done) log::Warning("{}", done.error().reason);
}

Status DeviceModel::Upload(const model::Tvn& tvn) {
  sections_.program = TRY(CopyToDevice(node_, tvn.program, tvn.program.size()));
  if (!tvn.weights.empty()) {
    const uint32_t segment_size = meta_.segment_size[meta_.weight_seg_idx];
    sections_.weights = TRY(CopyToDevice(node_, tvn.weights, segment_size));
  }
  return {};
}

Status DeviceModel::Adopt(const ExternalSections& external) {
  TRY(CheckExternal(external.program, meta_.program_size, "program"));
  if (meta_.weight_size > 0) TRY(CheckExternal(external.weights, meta_.weight_size, "weight"));
  sections_ = external;
  return {};
}

Status DeviceModel::Announce(const model::Tvn& tvn, uint32_t num_instructions) {
  header_ = TRY(CopyToDevice(node_, BytesOf(meta_), sizeof meta_));
  if (!tvn.extended.empty()) {
    extended_ = TRY(CopyToDevice(node_, tvn.extended, tvn.extended.size()));
  }
  trinity_ioctl_model request{
      .dbuf_fd = sections_.program.device->fd(),
      .program_offset_addr = sections_.program.DeviceOffset(),
      .program_size = meta_.program_size,
      .version = model::kTvnVersion,
      .metadata_dbuf_fd = header_.device->fd(),
      .metadata_ext_dbuf_fd = extended_.device ? extended_.device->fd() : -1,
      .metadata_ext_size = tvn.extended.size(),
      .num_visa_insts = num_instructions};
  TRY(node_->Send(ioctls::kRegisterModel, request));
  registration_ = request;
  return {};
}

uint64_t DeviceModel::driver_id() const {
  const std::scoped_lock lock(mutex_);
  return registration_->id;
}

bool DeviceModel::RegisterAgainIfDropped(uint64_t refused_id) {
  std::unique_lock lock(mutex_);
  if (registration_->id != refused_id) return true;
  // Only deregistering tells whether it was still there.
  const auto removed = node_->Send(ioctls::kDeregisterModel, refused_id);
  if (!node_->Send(ioctls::kRegisterModel, *registration_)) return false;
  lock.unlock();
  NoteForChecks();
  return !removed && removed.error().code == ENOENT;
}

void DeviceModel::Introduce(uint32_t library_id) {
  library_id_ = library_id;
  NoteForChecks();
}

void DeviceModel::NoteForChecks() const {
  NoteModel(*node_, driver_id(), library_id_, weights().device ? weights().device->fd() : -1);
}

bool DeviceModel::IsAloneInSegment(const model::TensorInfo& tensor) const {
  if (weights().device && tensor.segment == meta_.weight_seg_idx) return false;
  const auto count_in = [&](const auto& tensors) {
    return std::ranges::count(tensors, tensor.segment, &model::TensorInfo::segment);
  };
  return tensor.offset == 0 && count_in(inputs_) + count_in(outputs_) == 1;
}

Result<Workspace> DeviceModel::TakeWorkspace() {
  if (const std::scoped_lock lock(mutex_); !idle_workspaces_.empty()) {
    Workspace workspace = std::move(idle_workspaces_.back());
    idle_workspaces_.pop_back();
    return workspace;
  }
  SharedBuffer table = TRY(DeviceBuffer::Allocate(node_, kPageSize));
  return Workspace{std::move(table), std::vector<SharedBuffer>(meta_.segment_num)};
}

void DeviceModel::ReturnWorkspace(Workspace workspace) {
  const std::scoped_lock lock(mutex_);
  if (idle_workspaces_.size() < kMaxIdleWorkspaces) {
    idle_workspaces_.push_back(std::move(workspace));
  }
}

}  // namespace trinity::host
