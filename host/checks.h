// What the library tells the checks of `triv2 run --check`, so that findings come in the terms of
// its own API. Without checks, none of this sends anything.
#pragma once

#include <memory>
#include <string>

#include "host/call_stack.h"
#include "ioctl/device_node.h"

namespace trinity::host {

inline bool HasChecks(const DeviceNode& node) { return node.manner().checks != 0; }

// A note with no descriptors yet.
trinity_emul_note NewNote(trinity_emul_note_topic topic);

// Checks change no result, so a note that is refused fails nothing. The device logs it.
void SendNote(const DeviceNode& node, trinity_emul_note& note,
              const CallSite& site = CurrentCall());

// Says whose job it is to free the buffer.
void NoteBuffer(const DeviceNode& node, trinity_emul_note_topic topic, int fd,
                const void* address = nullptr, uint64_t size = 0);

void NoteModel(const DeviceNode& node, uint64_t driver_id, uint32_t library_id, int weights_fd);

// Says that the model is not the application's to unregister.
void NoteOwnModel(const DeviceNode& node, uint64_t driver_id);

// The application has been given a profile, which `address` tells from others, or has given it
// back.
void NoteProfile(const std::shared_ptr<const DeviceNode>& node, int req_id, const void* address);
void NoteProfilePut(const void* address);

// One that the device cannot see. trinity_emul_note describes the members.
struct Mistake {
  trinity_emul_finding_kind kind;
  std::string subject;
  std::string message;
  const char* advice;
  int fd = -1;
  const void* address = nullptr;
  int req_id = 0;
  pid_t tid = 0;
};

void ReportMistake(const DeviceNode& node, const Mistake& mistake,
                   const CallSite& site = CurrentCall());

// Reaches the checks for something that may outlast its handle, without keeping that open.
class LastingNode {
 public:
  explicit LastingNode(const std::shared_ptr<const DeviceNode>& node)
      : node_(node), index_(node->index()) {}

  // Null if the handle has been released, and the device cannot be opened again.
  std::shared_ptr<const DeviceNode> Get() const;

 private:
  std::weak_ptr<const DeviceNode> node_;
  uint32_t index_;
};

}  // namespace trinity::host
