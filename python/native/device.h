#pragma once

#include "python/native/objects.h"
#include "toolkit/emulator.h"

namespace trinity::python {

// One emulated device: a node in /dev, or one of several sets of devices inside this process.
struct OpenDevice final : Object {
  OpenDevice(toolkit::Emulator its_emulator, DeviceNode its_node)
      : emulator(std::move(its_emulator)), node(std::move(its_node)) {}

  Result<DeviceNode> OpenAgain() const { return emulator.Open(node.index()); }

  const toolkit::Emulator emulator;
  const DeviceNode node;
};

}  // namespace trinity::python
