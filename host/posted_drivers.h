// What the library does so that its applications also pass on the two posted drivers, which
// docs/drivers.md describes. On any other device none of this has an effect.
#pragma once

#include "base/cleanup.h"
#include "host/device_buffer.h"

namespace trinity::host {

inline bool HasPostedDriver(const DeviceNode& node) {
  return node.manner().driver != TRINITY_EMUL_LENIENT;
}

// Any close can drop all of this process's models, so a node stays open, for the next caller to
// take, until no other is in use.
Result<SharedNode> OpenNode(uint32_t index);

// Loads the firmware if there is none, and turns profiles on. If that is refused, the runs that
// need it say so.
void PrepareDevice(const DeviceNode& node);

// A ninth request would fail, so this waits while the process has eight on the device.
Cleanup AwaitSlot(const DeviceNode& node);

// Turns a value of GET_NEXT_REQUEST into an id that is positive, and that no other device gives.
int ToRequestId(const DeviceNode& node, uint32_t counter);

}  // namespace trinity::host
