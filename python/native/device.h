#pragma once

#include <optional>

#include "daemon/in_process/in_process.h"
#include "python/native/objects.h"

namespace trinity::python {

// One emulated device: a node in /dev, or one of several sets of devices inside this process.
class OpenDevice final : public Object {
 public:
  static Result<std::shared_ptr<OpenDevice>> Open(const Settings& settings, uint32_t number,
                                                  bool is_private);
  ~OpenDevice() override;

  // Opens the device once more. Fails with ENOTTY if the node is not this emulator.
  Result<DeviceNode> OpenNode() const;

  const DeviceNode& node() const { return *node_; }
  const std::string& description() const { return description_; }

 private:
  std::unique_ptr<InProcessDevices> in_process_;  // null for a node in /dev
  uint32_t number_ = 0;
  std::optional<DeviceNode> node_;
  std::string description_;
};

}  // namespace trinity::python
