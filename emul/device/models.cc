#include "emul/device/models.h"

#include <algorithm>

namespace trinity::emul {
namespace {

constexpr uint64_t kHeaderBytes = 4096;
constexpr size_t kMaxDroppedRemembered = 4096;

uint32_t SerialOf(uint64_t id) { return id % Models::kMaxModels; }

}  // namespace

Result<Model> Models::Resolve(const Caller& caller, const trinity_ioctl_model& request) {
  std::shared_ptr<const Buffer> buffer = TRY(buffers_.Take(caller.call, request.dbuf_fd));
  if (!RangeFits(request.program_offset_addr, request.program_size, buffer->size)) {
    return Fail(EINVAL, "the program leaves its buffer of {} bytes", buffer->size);
  }
  return Model{.file = caller.file,
               .pid = caller.pid,
               .uid = caller.uid,
               .program = {std::move(buffer), request.program_offset_addr, request.program_size},
               .metadata = OptionalRegion(caller, request.metadata_dbuf_fd, kHeaderBytes),
               .extended_metadata =
                   OptionalRegion(caller, request.metadata_ext_dbuf_fd, request.metadata_ext_size)};
}

Result<uint64_t> Models::Register(uint32_t device, const Caller& caller,
                                  const trinity_ioctl_model& request) {
  Model model = TRY(Resolve(caller, request));
  if (models_of_user_[caller.uid] >= kMaxModelsPerUser) {
    return Fail(ENOMEM, "this user has {} models, which is the limit", kMaxModelsPerUser);
  }
  const uint32_t serial = TRY(TakeSerial());
  ++models_of_user_[caller.uid];
  model.id = static_cast<uint64_t>(request.dbuf_fd) * kMaxModels + serial;
  model.device = device;
  std::erase(dropped_, std::pair(caller.pid, model.id));
  return (by_serial_[serial] = std::move(model)).id;
}

Result<uint32_t> Models::TakeSerial() {
  if (by_serial_.size() == kMaxModels) {
    return Fail(ENOMEM, "there are {} models, which is the limit", by_serial_.size());
  }
  while (by_serial_.contains(SerialOf(next_serial_))) ++next_serial_;
  return SerialOf(next_serial_++);
}

// The driver never looks at the metadata, so a bad descriptor is no error. Simulators do use it.
Region Models::OptionalRegion(const Caller& caller, int fd, uint64_t size) {
  const auto buffer = size != 0 ? buffers_.Take(caller.call, fd).value_or(nullptr) : nullptr;
  return buffer && size <= buffer->size ? Region{buffer, 0, size} : Region{};
}

const Model* Models::Find(uint32_t device, const Identity& caller, uint64_t id) const {
  const auto found = by_serial_.find(SerialOf(id));
  if (found == by_serial_.end()) return nullptr;
  const Model& model = found->second;
  if (model.id != id || !caller.MaySee(model.uid)) return nullptr;
  // The id may since have gone to another process's model, which a board would run without a word.
  if (model.pid != caller.pid && WasDropped(caller.pid, id)) return nullptr;
  return model.device == device || driver_.devices_share_models ? &model : nullptr;
}

void Models::Remove(const Model& model) {
  const uint32_t serial = SerialOf(model.id);
  if (driver_.reuses_model_serials) next_serial_ = std::min(next_serial_, serial);
  --models_of_user_[model.uid];
  by_serial_.erase(serial);
}

void Models::NoteClose(uint32_t device, FileId file, const Identity& closer, bool is_last) {
  using enum Driver::Drops;
  if (driver_.close_drops == kOfProcessAtLastClose && !is_last) return;
  for (auto next = by_serial_.begin(); next != by_serial_.end();) {
    const Model& model = (next++)->second;
    const bool is_closers = driver_.close_drops != kOfThatFile && model.pid == closer.pid &&
                            (model.device == device || driver_.devices_share_models);
    if (model.file != file && !is_closers) continue;
    if (model.file != file) {
      if (dropped_.size() == kMaxDroppedRemembered) dropped_.pop_front();
      dropped_.emplace_back(model.pid, model.id);
    }
    Remove(model);
  }
}

bool Models::WasDropped(pid_t pid, uint64_t id) const {
  return std::ranges::find(dropped_, std::pair(pid, id)) != dropped_.end();
}

uint32_t Models::CountOn(uint32_t device) const {
  return std::ranges::count(by_serial_, device,
                            [](const auto& item) { return item.second.device; });
}

}  // namespace trinity::emul
