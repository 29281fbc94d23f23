#pragma once

#include "host/handle.h"
#include "python/native/objects.h"
#include "toolkit/emulator.h"

namespace trinity::python {

// One emulated device: a node in /dev, or one of several sets of devices inside this process. Its
// models share one open of it.
struct OpenDevice final : Object {
  OpenDevice(toolkit::Emulator its_emulator, DeviceNode its_node)
      : emulator(std::move(its_emulator)),
        handle(std::make_shared<const DeviceNode>(std::move(its_node))) {}

  const DeviceNode& node() const { return handle.node(); }

  const toolkit::Emulator emulator;
  host::Handle handle;
};

}  // namespace trinity::python
