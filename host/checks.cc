#include "host/checks.h"

#include "base/text.h"

namespace trinity::host {
namespace {

// Checks change no result, so a note that is refused fails nothing. The device logs it.
void SendNote(const DeviceNode& node, trinity_emul_note& note, const char* call) {
  SetField(note.call, call);
  std::ignore = node.Send(ioctls::kEmulNote, note);
}

}  // namespace

void NoteBuffer(const DeviceNode& node, trinity_emul_note_topic topic, int fd) {
  if (!HasChecks(node)) return;
  trinity_emul_note note{.topic = topic, .fd = fd};
  SendNote(node, note, current_call);
}

void NoteModel(const DeviceNode& node, uint64_t driver_id, uint32_t library_id, int weights_fd) {
  if (!HasChecks(node)) return;
  trinity_emul_note note{.topic = TRINITY_EMUL_NOTE_MODEL, .fd = weights_fd, .model_id = driver_id};
  SetField(note.subject, fmt::format("model {}", library_id));
  SendNote(node, note, current_call);
}

void NoteOwnModel(const DeviceNode& node, uint64_t driver_id) {
  if (!HasChecks(node)) return;
  trinity_emul_note note{.topic = TRINITY_EMUL_NOTE_OWN_MODEL, .fd = -1, .model_id = driver_id};
  SendNote(node, note, current_call);
}

void ReportMistake(const DeviceNode& node, const Mistake& mistake) {
  trinity_emul_note note{.topic = TRINITY_EMUL_NOTE_FINDING,
                         .kind = mistake.kind,
                         .fd = mistake.fd,
                         .req_id = mistake.req_id};
  SetField(note.subject, mistake.subject);
  SetField(note.message, mistake.message);
  SetField(note.advice, mistake.advice);
  SendNote(node, note, mistake.call);
}

}  // namespace trinity::host
