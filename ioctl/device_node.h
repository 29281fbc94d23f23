// The client's side of a device node, for libnpu-engine and the tools.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/result.h"
#include "ioctl/ioctls.h"

namespace trinity {

// "/dev/triv2-0" for 0.
std::string NodePath(uint32_t index);

// One open of a device.
class Connection {
 public:
  virtual ~Connection() = default;

  // Returns what the ioctl does. An error has a reason only if the device could pass one on.
  virtual Result<int> Send(unsigned long command, void* argument) = 0;
};

// Devices that are not behind /dev.
class DeviceSource {
 public:
  virtual ~DeviceSource() = default;

  virtual uint32_t device_count() const = 0;
  virtual Result<std::unique_ptr<Connection>> Connect(uint32_t index) = 0;
};

// The numbers of the devices in /dev, whether or not we may open them.
std::vector<uint32_t> ListNodes();

class DeviceNode {
 public:
  // An error says how to get a device.
  static Result<DeviceNode> Open(uint32_t index);
  static Result<DeviceNode> Open(DeviceSource& source, uint32_t index);

  // Returns what the ioctl does. It repeats a call that failed with EINTR, which the launcher then
  // does not act on twice.
  template <class T>
  Result<int> Send(const TypedIoctl<T>& ioctl, std::type_identity_t<T>& argument) const {
    return SendUntyped(ioctl, &argument);
  }

  // For the commands that only fill in their argument.
  template <class T>
  Result<T> Query(const TypedIoctl<T>& ioctl) const {
    T value{};
    TRY(Send(ioctl, value));
    return value;
  }

  Result<int> SendUntyped(const Ioctl& ioctl, void* argument) const;

  // Fails with ENOTTY unless the node is this emulator.
  Result<trinity_emul_identity> Identify() const;

  // It is queried once and then remembered. It is all zeros unless the node is this emulator.
  trinity_emul_manner manner() const;

  uint32_t index() const { return index_; }

 private:
  DeviceNode(uint32_t index, std::unique_ptr<Connection> connection)
      : index_(index), connection_(std::move(connection)) {}

  uint32_t index_;
  std::unique_ptr<Connection> connection_;
  struct KnownManner {
    std::once_flag asked;
    trinity_emul_manner manner{};
  };
  std::unique_ptr<KnownManner> known_ = std::make_unique<KnownManner>();
};

}  // namespace trinity
