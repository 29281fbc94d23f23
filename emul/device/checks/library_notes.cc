#include "emul/device/checks/library_notes.h"

#include <algorithm>

#include "base/text.h"
#include "emul/device/checks/contents.h"

namespace trinity::emul {
namespace {

constexpr size_t kMaxRunsPerProcess = 2048;
constexpr size_t kMaxModulePath = 512;

Stack StackIn(const trinity_emul_note& note) {
  Stack stack;
  const std::string_view modules(note.modules, sizeof note.modules);
  for (uint32_t i = 0; i < std::min<uint32_t>(+note.num_frames, TRINITY_EMUL_NOTE_FRAMES_MAX);
       ++i) {
    const trinity_emul_frame frame = note.frames[i];
    if (frame.module_at >= modules.size()) break;
    const std::string_view path = modules.substr(frame.module_at, kMaxModulePath);
    stack.push_back({std::string(path.substr(0, path.find('\0'))), frame.offset});
  }
  return stack;
}

}  // namespace

Status LibraryNotes::Take(uint32_t device, const Caller& caller, Event event,
                          const trinity_emul_note& raw) {
  event.stack = StackIn(raw);
  Note note{raw, device, caller, std::move(event)};
  if (raw.fd >= 0) note.buffer = buffers_.Take(caller.call, raw.fd).value_or(nullptr);
  if (note.buffer) note.story = ledger_.FindBuffer(note.buffer->id);
  switch (raw.topic) {
    case TRINITY_EMUL_NOTE_OWN_BUFFER:
    case TRINITY_EMUL_NOTE_BUFFER:
    case TRINITY_EMUL_NOTE_CLEANED:
      return TakeBuffer(note);
    case TRINITY_EMUL_NOTE_MODEL:
    case TRINITY_EMUL_NOTE_OWN_MODEL:
      return TakeModel(note);
    case TRINITY_EMUL_NOTE_FINDING:
      return TakeFinding(note);
    case TRINITY_EMUL_NOTE_RUN:
      return TakeRun(note);
    case TRINITY_EMUL_NOTE_RUN_ENDED:
      runs_[caller.pid].erase(+raw.req_id);
      return {};
    case TRINITY_EMUL_NOTE_PROFILE:
      ledger_.AddProfile(raw.address, raw.req_id, note.event);
      return {};
    case TRINITY_EMUL_NOTE_PROFILE_PUT:
      ledger_.RemoveProfile(caller, raw.address);
      return {};
    default:
      return Fail(EINVAL, "no such topic; see <misc/trinity_emul_checks.h>");
  }
}

Status LibraryNotes::TakeBuffer(const Note& note) {
  if (note.story == nullptr || !note.caller.MaySee(note.story->allocation.who.uid)) {
    return Fail(EINVAL, "descriptor {} is no buffer of this user's", +note.raw.fd);
  }
  BufferStory& story = *note.story;
  const int memfd = note.buffer->fd.get();
  story.is_from_library = true;
  story.is_private = note.raw.topic == TRINITY_EMUL_NOTE_OWN_BUFFER;
  story.is_accounted_for = note.raw.topic != TRINITY_EMUL_NOTE_BUFFER;
  if (note.raw.topic == TRINITY_EMUL_NOTE_BUFFER) {
    story.allocation = note.event;
    story.bytes_asked = std::min(uint64_t{note.raw.size}, note.buffer->size);
    MarkMarginOfNew(story, memfd);
  } else if (note.raw.topic == TRINITY_EMUL_NOTE_CLEANED) {
    if (auto overrun = FindOverrun(story, memfd)) findings_.Add(note.event, *std::move(overrun));
    story.cleaning = note.event;
    ledger_.NoteCleaned(note.raw.address, story);
    flights_.CheckCleaning(story);
  }
  return {};
}

Status LibraryNotes::TakeModel(const Note& note) {
  ModelStory* model = ledger_.FindModel(note.device, note.raw.model_id);
  if (model == nullptr || !note.caller.MaySee(model->registration.who.uid)) {
    return Fail(EINVAL, "no such model is registered");
  }
  if (note.raw.topic == TRINITY_EMUL_NOTE_OWN_MODEL) {
    model->is_accounted_for = true;
    return {};
  }
  *model = {note.event, std::string(FieldText(note.raw.subject)), model->name, true,
            note.buffer ? note.buffer->id : 0};
  return {};
}

Status LibraryNotes::TakeRun(const Note& note) {
  const trinity_emul_note& raw = note.raw;
  std::map<int32_t, Cleanup>& runs = runs_[note.caller.pid];
  runs.erase(+raw.req_id);
  if (raw.num_operands > TRINITY_EMUL_NOTE_OPERANDS_MAX || runs.size() >= kMaxRunsPerProcess) {
    return Fail(EINVAL, "a process may declare {} runs at a time, of {} operands each",
                kMaxRunsPerProcess, TRINITY_EMUL_NOTE_OPERANDS_MAX);
  }
  const ModelStory* model = ledger_.FindModel(note.device, raw.model_id);
  const bool is_known = model != nullptr && note.caller.MaySee(model->registration.who.uid);
  Flight flight{.submission = note.event,
                .device = note.device,
                .req_id = raw.req_id,
                .is_declared = true,
                .outlasts_call = raw.is_blocking == 0,
                .model = is_known ? *model : ModelStory{.label = "a model"}};
  for (uint32_t i = 0; i < raw.num_operands; ++i) {
    const trinity_emul_operand operand = raw.operands[i];
    Region region{nullptr, operand.start, operand.size};
    if (operand.fd >= 0) {
      region.buffer = buffers_.TakeSegment(note.caller.call, operand.fd).value_or(nullptr);
      if (!region.buffer) continue;  // the run will be refused
    }
    const bool is_output = operand.is_output != 0;
    flight.uses.push_back({fmt::format("{} {}", is_output ? "output" : "input", +operand.index),
                           std::move(region), is_output, !is_output});
  }
  runs[int32_t{raw.req_id}] = flights_.Begin(std::move(flight));
  return {};
}

Status LibraryNotes::TakeFinding(Note& note) {
  const trinity_emul_note& raw = note.raw;
  if (raw.kind >= kFindingKinds.size()) {
    return Fail(EINVAL, "no such kind; see <misc/trinity_emul_checks.h>");
  }
  const auto kind = static_cast<trinity_emul_finding_kind>(raw.kind);
  // A write that runs through the margin and on past the last page is one overrun.
  if (kind == TRINITY_EMUL_OVERRUN && note.story != nullptr &&
      std::exchange(note.story->margin, Margin::kUnwatched) == Margin::kUnwatched) {
    return {};
  }
  Finding finding{.kind = kind,
                  .subject = std::string(FieldText(raw.subject)),
                  .message = std::string(FieldText(raw.message)),
                  .advice = std::string(FieldText(raw.advice))};
  const BufferStory* story =
      note.story != nullptr ? note.story : ledger_.FindCleaned(note.caller.pid, raw.address);
  if (story != nullptr) finding.history = story->History();
  if (story != nullptr && raw.req_id != 0 && story->latest_run) {
    finding.history.push_back(*story->latest_run);
  }
  // One that is seen afterwards comes from the library's thread, and the reader is not known.
  if (kind == TRINITY_EMUL_EARLY_READ) note.event.who.tid = note.event.who.pid;
  if (raw.tid != 0) findings_.MoveToFault(note.event, raw.tid);
  findings_.Add(note.event, std::move(finding));
  return {};
}

void LibraryNotes::Sweep() {
  std::erase_if(runs_, [](const auto& process) { return HasEnded(process.first); });
}

}  // namespace trinity::emul
