#include "emul/device/models.h"

#include <algorithm>

namespace trinity::emul {
namespace {

constexpr uint64_t kHeaderBytes = 4096;

uint32_t SerialOf(uint64_t id) { return id % Models::kMaxModels; }

}  // namespace

Result<uint64_t> Models::Register(uint32_t device, const Caller& caller,
                                  const trinity_ioctl_model& request) {
  std::shared_ptr<const Buffer> buffer = TRY(buffers_.Take(caller.call, request.dbuf_fd));
  if (!RangeFits(request.program_offset_addr, request.program_size, buffer->size)) {
    return Fail(EINVAL, "the program leaves its buffer of {} bytes", buffer->size);
  }
  if (models_of_user_[caller.uid] >= kMaxModelsPerUser) {
    return Fail(ENOMEM, "this user has {} models, which is the limit", kMaxModelsPerUser);
  }
  while (by_serial_.contains(first_maybe_free_)) ++first_maybe_free_;
  const uint32_t serial = first_maybe_free_;
  if (serial == kMaxModels) return Fail(ENOMEM, "there are {} models, which is the limit", serial);

  ++models_of_user_[caller.uid];
  const uint64_t id = static_cast<uint64_t>(request.dbuf_fd) * kMaxModels + serial;
  by_serial_[serial] = {
      id,
      device,
      caller.file,
      caller.uid,
      {std::move(buffer), request.program_offset_addr, request.program_size},
      OptionalRegion(caller, request.metadata_dbuf_fd, kHeaderBytes),
      OptionalRegion(caller, request.metadata_ext_dbuf_fd, request.metadata_ext_size)};
  return id;
}

// The driver never looks at the metadata, so a bad descriptor is no error. Simulators do use it.
Region Models::OptionalRegion(const Caller& caller, int fd, uint64_t size) {
  const auto buffer = size != 0 ? buffers_.Take(caller.call, fd).value_or(nullptr) : nullptr;
  return buffer && size <= buffer->size ? Region{buffer, 0, size} : Region{};
}

const Model* Models::Find(uint32_t device, const Caller& caller, uint64_t id) const {
  const auto found = by_serial_.find(SerialOf(id));
  if (found == by_serial_.end()) return nullptr;
  const Model& model = found->second;
  return model.id == id && model.device == device && caller.MaySee(model.uid) ? &model : nullptr;
}

void Models::Remove(const Model& model) {
  const uint32_t serial = SerialOf(model.id);
  first_maybe_free_ = std::min(first_maybe_free_, serial);
  --models_of_user_[model.uid];
  by_serial_.erase(serial);
}

void Models::RemoveAllOf(FileId file) {
  for (auto next = by_serial_.begin(); next != by_serial_.end();) {
    const Model& model = (next++)->second;
    if (model.file == file) Remove(model);
  }
}

uint32_t Models::CountOn(uint32_t device) const {
  return std::ranges::count(by_serial_, device,
                            [](const auto& item) { return item.second.device; });
}

}  // namespace trinity::emul
