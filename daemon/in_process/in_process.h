// Private devices on a thread of this process, reached by a function call. They need no seccomp, no
// access to another process and no temporary folder. Programs still run in a worker.
//
// Pointers are used as they are, so of the bad ones only null gives an error.
#pragma once

#include <thread>

#include "daemon/startup.h"
#include "ioctl/device_node.h"

namespace trinity {

class InProcessDevices final : public DeviceSource {
 public:
  // The devices must outlast the nodes that are opened on them.
  static Result<std::unique_ptr<InProcessDevices>> Start(const Settings& settings);

  explicit InProcessDevices(Runtime runtime) : runtime_(std::move(runtime)) {}
  ~InProcessDevices() override;

  uint32_t device_count() const override { return runtime_.emulator->device_count(); }
  Result<std::unique_ptr<Connection>> Connect(uint32_t index) override;

 private:
  Runtime runtime_;
  std::jthread thread_;
};

}  // namespace trinity
