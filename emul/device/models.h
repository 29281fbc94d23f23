// The registered models of all devices, which share one range of serial numbers.
#pragma once

#include <deque>
#include <map>

#include "emul/device/buffers.h"
#include "emul/device/driver.h"

namespace trinity::emul {

struct Model {
  uint64_t id;
  uint32_t device;
  FileId file;
  pid_t pid;
  uid_t uid;
  Region program;
  Region metadata;
  Region extended_metadata;
};

class Models {
 public:
  static constexpr uint32_t kMaxModels = 65536;
  static constexpr uint32_t kMaxModelsPerUser = 4096;

  Models(Buffers& buffers, const Driver& driver) : buffers_(buffers), driver_(driver) {}

  // The model that `request` describes, as yet without an id or a device.
  Result<Model> Resolve(const Caller& caller, const trinity_ioctl_model& request);

  // Returns the new id.
  Result<uint64_t> Register(uint32_t device, const Caller& caller,
                            const trinity_ioctl_model& request);

  // Null if it is unknown, another user's, or on a device with a table of its own.
  const Model* Find(uint32_t device, const Identity& caller, uint64_t id) const;

  void Remove(const Model& model);
  uint32_t CountOn(uint32_t device) const;

  // Drops the models that the driver drops at this close.
  void NoteClose(uint32_t device, FileId file, const Identity& closer, bool is_last);

  // Whether a recent close has dropped this model of the process, perhaps one of another file.
  bool WasDropped(pid_t pid, uint64_t id) const;

 private:
  Region OptionalRegion(const Caller& caller, int fd, uint64_t size);
  Result<uint32_t> TakeSerial();

  Buffers& buffers_;
  const Driver& driver_;
  std::map<uint32_t, Model> by_serial_;
  std::map<uid_t, uint32_t> models_of_user_;
  uint32_t next_serial_ = driver_.reuses_model_serials ? 0 : 1;  // the first that may be free
  std::deque<std::pair<pid_t, uint64_t>> dropped_;
};

}  // namespace trinity::emul
