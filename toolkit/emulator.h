// The emulated devices on which a tool runs its models.
#pragma once

#include <memory>
#include <string>

#include "emul/settings.h"
#include "ioctl/device_node.h"

namespace trinity::toolkit {

// It must outlast the nodes that it opens.
class Emulator {
 public:
  // The nodes in /dev if they are this emulator with these settings, or else embedded devices.
  // Under `triv2 run`, other settings are an error.
  static Result<Emulator> Find(const Settings& settings);

  // Starts devices inside this process.
  static Result<Emulator> Embed(const Settings& settings);

  // Fails with ENOTTY if the node is not this emulator, so that no tool reaches real silicon.
  Result<DeviceNode> Open(uint32_t number) const;

  // A phrase such as "an embedded device".
  const std::string& description() const { return description_; }

 private:
  explicit Emulator(std::string description, std::unique_ptr<DeviceSource> embedded = nullptr)
      : description_(std::move(description)), embedded_(std::move(embedded)) {}

  std::string description_;
  std::unique_ptr<DeviceSource> embedded_;  // null for the nodes in /dev
};

}  // namespace trinity::toolkit
