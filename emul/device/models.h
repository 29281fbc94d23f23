// The registered models of all devices, which share one range of serial numbers.
#pragma once

#include <map>

#include "emul/device/buffers.h"

namespace trinity::emul {

struct Model {
  uint64_t id;
  uint32_t device;
  FileId file;
  uid_t uid;
  Region program;
  Region metadata;
  Region extended_metadata;
};

class Models {
 public:
  static constexpr uint32_t kMaxModels = 65536;
  static constexpr uint32_t kMaxModelsPerUser = 4096;

  explicit Models(Buffers& buffers) : buffers_(buffers) {}

  // Returns the new id.
  Result<uint64_t> Register(uint32_t device, const Caller& caller,
                            const trinity_ioctl_model& request);

  // Null if it is unknown, on another device or another user's.
  const Model* Find(uint32_t device, const Caller& caller, uint64_t id) const;

  void Remove(const Model& model);
  void RemoveAllOf(FileId file);
  uint32_t CountOn(uint32_t device) const;

 private:
  Region OptionalRegion(const Caller& caller, int fd, uint64_t size);

  Buffers& buffers_;
  std::map<uint32_t, Model> by_serial_;
  std::map<uid_t, uint32_t> models_of_user_;
  uint32_t first_maybe_free_ = 0;
};

}  // namespace trinity::emul
