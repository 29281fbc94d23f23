// A model that the device has registered, and the memory that its runs need.
#pragma once

#include <condition_variable>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/cleanup.h"
#include "host/device_buffer.h"
#include "model/layer_table.h"
#include "model/tvn.h"

namespace trinity::host {

// Device buffers in which the application keeps a model's sections itself.
struct ExternalSections {
  Region program;
  Region weights;  // empty if the model has none
};

// The memory of one run. Runs that overlap cannot share any of it.
struct Workspace {
  SharedBuffer table;
  std::vector<SharedBuffer> segments;  // each null until a run needs it
};

// What a model carries from one run to the next. A run works on a copy in its workspace, so one
// that fails or is cut short changes nothing.
class ModelState {
 public:
  // Waits until no other run has the state. Fails with ECANCELED if `stop` is requested first.
  Result<Cleanup> TakeTurn(const std::stop_token& stop);

  Bytes bytes;  // empty at a fresh start; only for whoever has the turn

 private:
  std::mutex mutex_;
  std::condition_variable_any freed_;
  bool is_taken_ = false;
};

// Safe on any thread. It leaves the device when the last run that holds it has ended.
class DeviceModel {
 public:
  // Fails with EINVAL or ENOEXEC if the file is damaged, or its program is not for this device.
  static Result<std::shared_ptr<DeviceModel>> Register(
      const SharedNode& node, ByteView file, const std::optional<ExternalSections>& external);

  DeviceModel(SharedNode node, const model::Tvn& tvn);
  DeviceModel(const DeviceModel&) = delete;
  DeviceModel& operator=(const DeviceModel&) = delete;
  ~DeviceModel();

  // Tells the checks the id by which the application knows it.
  void Introduce(uint32_t library_id);
  uint32_t library_id() const { return library_id_; }

  // On a posted driver, the application's own close of the device drops our models. True if that
  // is why `refused_id` was refused, and the model is back.
  bool RegisterAgainIfDropped(uint64_t refused_id);

  const SharedNode& node() const { return node_; }
  uint64_t driver_id() const;
  const npubin_meta& meta() const { return meta_; }
  const std::vector<model::TensorInfo>& tensors(model::Side side) const {
    return side == model::Side::kInput ? inputs_ : outputs_;
  }
  const Region& weights() const { return sections_.weights; }
  // Null if the model has none.
  const std::shared_ptr<const model::LayerTable>& layers() const { return layers_; }

  // None if the model has no state.
  std::optional<uint32_t> state_segment() const { return model::StateSegment(meta_); }
  ModelState& state() { return state_; }

  // Whether the tensor has a segment to itself, so that any device buffer can be that segment.
  bool IsAloneInSegment(const model::TensorInfo& tensor) const;

  Result<Workspace> TakeWorkspace();
  void ReturnWorkspace(Workspace workspace);

 private:
  void NoteForChecks() const;
  Status Upload(const model::Tvn& tvn);
  Status Adopt(const ExternalSections& external);
  Status Announce(const model::Tvn& tvn, uint32_t num_instructions);

  SharedNode node_;
  npubin_meta meta_;
  std::vector<model::TensorInfo> inputs_;
  std::vector<model::TensorInfo> outputs_;
  std::shared_ptr<const model::LayerTable> layers_;
  ExternalSections sections_;
  Region header_;
  Region extended_;
  uint32_t library_id_ = 0;
  ModelState state_;

  mutable std::mutex mutex_;
  std::optional<trinity_ioctl_model> registration_;
  std::vector<Workspace> idle_workspaces_;
};

}  // namespace trinity::host
