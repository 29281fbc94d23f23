// What the library tells the checks of `triv2 run --check`, so that findings come in the terms of
// its own API. Without checks, none of this sends anything.
#pragma once

#include <string>

#include "ioctl/device_node.h"

namespace trinity::host {

// The C function that this thread entered last.
inline thread_local const char* current_call = "libnpu-engine";

inline bool HasChecks(const DeviceNode& node) { return node.manner().checks != 0; }

// Says whose job it is to free the buffer.
void NoteBuffer(const DeviceNode& node, trinity_emul_note_topic topic, int fd);

void NoteModel(const DeviceNode& node, uint64_t driver_id, uint32_t library_id, int weights_fd);

// Says that the model is not the application's to unregister.
void NoteOwnModel(const DeviceNode& node, uint64_t driver_id);

// One that the device cannot see. trinity_emul_note describes the members.
struct Mistake {
  trinity_emul_finding_kind kind;
  const char* call = current_call;
  std::string subject;
  std::string message;
  const char* advice;
  int fd = -1;
  int req_id = 0;
};

void ReportMistake(const DeviceNode& node, const Mistake& mistake);

}  // namespace trinity::host
