// The client's side of a device node, for libnpu-engine and the tools.
#pragma once

#include <misc/trinity_emul.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"

namespace trinity {

// "/dev/triv2-0" for 0.
std::string NodePath(uint32_t index);

// The numbers of the nodes that exist, whether or not we may open them.
std::vector<uint32_t> ListNodes();

class DeviceNode {
 public:
  // Errors name the way forward.
  static Result<DeviceNode> Open(uint32_t index);

  // Returns what the ioctl does. It repeats a call that failed with EINTR, which under the launcher
  // has not reached the device. `name` is for the error's reason.
  Result<int> Ioctl(unsigned long command, void* argument, const char* name) const;

  // For the commands that only fill in their argument.
  template <class T>
  Result<T> Query(unsigned long command, const char* name) const {
    T value{};
    TRY(Ioctl(command, &value, name));
    return value;
  }

  // Fails with ENOTTY unless the node is this emulator.
  Result<trinity_emul_identity> Identify() const;

  uint32_t index() const { return index_; }

 private:
  DeviceNode(uint32_t index, UniqueFd fd) : index_(index), fd_(std::move(fd)) {}

  uint32_t index_;
  UniqueFd fd_;
};

}  // namespace trinity
