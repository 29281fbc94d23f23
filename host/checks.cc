#include "host/checks.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/text.h"
#include "host/per_process.h"
#include "host/posted_drivers.h"

namespace trinity::host {
namespace {

struct NotedProfiles {
  std::mutex mutex;
  std::map<const void*, LastingNode> nodes;
};

// Leaves out the outer frames if there is no room for their modules.
void WriteStack(const std::vector<uintptr_t>& stack, trinity_emul_note& note) {
  std::map<std::string, uint32_t> places;
  uint32_t used = 0;
  for (const uintptr_t address : stack) {
    const std::optional<CodePlace> code = FindCode(address);
    if (!code || note.num_frames == TRINITY_EMUL_NOTE_FRAMES_MAX) return;
    const auto [place, is_new] = places.emplace(code->module, used);
    if (is_new) {
      if (code->module.size() >= sizeof note.modules - used) return;
      used += code->module.copy(&note.modules[used], code->module.size()) + 1;
    }
    note.frames[note.num_frames++] = {code->offset, place->second};
  }
}

}  // namespace

trinity_emul_note NewNote(trinity_emul_note_topic topic) {
  trinity_emul_note note{.topic = topic, .fd = -1};
  for (trinity_emul_operand& operand : note.operands) operand.fd = -1;
  return note;
}

void SendNote(const DeviceNode& node, trinity_emul_note& note, const CallSite& site) {
  SetField(note.call, site.name);
  WriteStack(site.stack, note);
  std::ignore = node.Send(ioctls::kEmulNote, note);
}

void NoteBuffer(const DeviceNode& node, trinity_emul_note_topic topic, int fd, const void* address,
                uint64_t size) {
  if (!HasChecks(node)) return;
  trinity_emul_note note = NewNote(topic);
  note.fd = fd;
  note.address = reinterpret_cast<uintptr_t>(address);
  note.size = size;
  SendNote(node, note, topic == TRINITY_EMUL_NOTE_OWN_BUFFER ? CallSite() : CurrentCall());
}

void NoteModel(const DeviceNode& node, uint64_t driver_id, uint32_t library_id, int weights_fd) {
  if (!HasChecks(node)) return;
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_MODEL);
  note.fd = weights_fd;
  note.model_id = driver_id;
  SetField(note.subject, fmt::format("model {}", library_id));
  SendNote(node, note);
}

void NoteOwnModel(const DeviceNode& node, uint64_t driver_id) {
  if (!HasChecks(node)) return;
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_OWN_MODEL);
  note.model_id = driver_id;
  SendNote(node, note);
}

void NoteProfile(const std::shared_ptr<const DeviceNode>& node, int req_id, const void* address) {
  if (!HasChecks(*node)) return;
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_PROFILE);
  note.req_id = req_id;
  note.address = reinterpret_cast<uintptr_t>(address);
  SendNote(*node, note);
  auto& noted = OfThisProcess<NotedProfiles>();
  const std::scoped_lock lock(noted.mutex);
  noted.nodes.insert_or_assign(address, LastingNode(node));
}

void NoteProfilePut(const void* address) {
  auto& noted = OfThisProcess<NotedProfiles>();
  std::unique_lock lock(noted.mutex);
  const auto profile = noted.nodes.extract(address);
  lock.unlock();
  const auto node = profile ? profile.mapped().Get() : nullptr;
  if (!node) return;
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_PROFILE_PUT);
  note.address = reinterpret_cast<uintptr_t>(address);
  SendNote(*node, note, {});
}

void ReportMistake(const DeviceNode& node, const Mistake& mistake, const CallSite& site) {
  trinity_emul_note note = NewNote(TRINITY_EMUL_NOTE_FINDING);
  note.kind = mistake.kind;
  note.fd = mistake.fd;
  note.address = reinterpret_cast<uintptr_t>(mistake.address);
  note.req_id = mistake.req_id;
  note.tid = mistake.tid;
  SetField(note.subject, mistake.subject);
  SetField(note.message, mistake.message);
  SetField(note.advice, mistake.advice);
  SendNote(node, note, site);
}

std::shared_ptr<const DeviceNode> LastingNode::Get() const {
  if (auto node = node_.lock()) return node;
  return OpenNode(index_).value_or(nullptr);
}

}  // namespace trinity::host
