#pragma once

#include "toolkit/emulator.h"

namespace trinity::cli {

// Opens a device to run a model on, and tells the user if that run will have to wait.
inline Result<DeviceNode> OpenForRunning(const toolkit::Emulator& emulator, uint32_t number) {
  DeviceNode node = TRY(emulator.Open(number));
  if (TRY(node.Query(ioctls::kEmulStatus)).suspended != 0) {
    fmt::print(stderr, "triv2: the device is suspended; waiting for `triv2 control resume`\n");
  }
  return node;
}

}  // namespace trinity::cli
