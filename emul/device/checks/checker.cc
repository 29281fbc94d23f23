#include "emul/device/checks/checker.h"

#include "base/text.h"
#include "emul/device/checks/contents.h"
#include "ioctl/dispatched_call.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod{250};

Run<Region> ToSurvey(const Caller& caller, Region program, Region header) {
  return {{.file = caller.file, .uid = caller.uid}, std::move(program), std::move(header)};
}

}  // namespace

Checker::Checker(Common& common, std::function<Runner&()> add_surveyor)
    : common_(common),
      add_surveyor_(std::move(add_surveyor)),
      findings_(common.transport == TRINITY_EMUL_LAUNCHER ? Findings::Audience::kStandardError
                                                          : Findings::Audience::kLog,
                common.settings.check_ignore) {}

Checker::User& Checker::UserOf(uid_t uid) {
  const auto known = users_.find(uid);
  if (known != users_.end()) return known->second;
  return users_.emplace(uid, User{{common_.timers, add_surveyor_(), fingerprints_}}).first->second;
}

// Null if it has yet to be made.
std::shared_ptr<const Survey> Checker::SurveyOf(const Caller& caller, const Model& model) {
  return UserOf(caller.uid).surveys.Find(ToSurvey(caller, model.program, model.metadata));
}

bool Checker::Intercept(const std::shared_ptr<DispatchedCall>& call) {
  if (!next_sweep_) SweepSoon();
  if (const Result<Caller> caller = call->IdentifyCaller()) {
    User& user = UserOf(caller->uid);
    if (!user.held.empty() || StartSurvey(*call, *caller)) {
      user.held.push_back(call);
      return true;
    }
  }
  Examine(*call);
  return false;
}

// A model is surveyed at its registration too, so that its first run need not wait for a worker.
bool Checker::StartSurvey(DispatchedCall& call, const Caller& caller) {
  const uint32_t command = call.ioctl().command;
  if (shut_down_ ||
      (command != TRINITY_IOCTL_RUN_INPUT && command != TRINITY_IOCTL_REGISTER_MODEL)) {
    return false;
  }
  std::optional<Model> model;
  if (command == TRINITY_IOCTL_REGISTER_MODEL) {
    const auto& request = *call.argument<trinity_ioctl_model>();
    if (auto resolved = common_.models.Resolve(caller, request)) model = std::move(*resolved);
  } else {
    const uint64_t id = call.argument<trinity_ioctl_input>()->model_id;
    if (const Model* found = common_.models.Find(call.device().index(), caller, id)) {
      model = *found;
    }
  }
  if (!model || SurveyOf(caller, *model)) return false;
  User& user = UserOf(caller.uid);
  user.surveys.Make(ToSurvey(caller, model->program, model->metadata),
                    [this, &user] { ReleaseHeldCalls(user); });
  return true;
}

// The first held call has had its survey. The others go on until one of them needs another.
void Checker::ReleaseHeldCalls(User& user) {
  const auto must_wait = [this](DispatchedCall& call) {
    const Result<Caller> caller = call.IdentifyCaller();
    return caller && StartSurvey(call, *caller);
  };
  do {
    const std::shared_ptr<DispatchedCall> call = std::move(user.held.front());
    user.held.pop_front();
    Examine(*call);
    call->Proceed();
  } while (!user.held.empty() && !must_wait(*user.held.front()));
}

void Checker::Examine(DispatchedCall& call) {
  const uint32_t command = call.ioctl().command;
  // Our own mappings must not be what fills the device, or what its status shows.
  if (command == TRINITY_IOCTL_HWMEM_ALLOC || command == TRINITY_IOCTL_EMUL_IMPORT ||
      command == TRINITY_IOCTL_EMUL_STATUS) {
    fingerprints_.DropMappings();
  }
  if (call.ioctl().descriptor_offsets.empty() && command != TRINITY_IOCTL_DEREGISTER_MODEL) return;
  const Result<Caller> caller = call.IdentifyCaller();
  if (!caller) return;
  switch (command) {
    case TRINITY_IOCTL_HWMEM_DEALLOC:
      return ExamineRelease(call, *caller);
    case TRINITY_IOCTL_REGISTER_MODEL:
      return ExamineModel(call, *caller);
    case TRINITY_IOCTL_RUN_INPUT:
      return ExamineRun(call, *caller);
    // The attempt counts, whatever a fault rule or an earlier close makes of it.
    case TRINITY_IOCTL_DEREGISTER_MODEL: {
      const auto id = *call.argument<uint64_t>();
      const ModelStory* story = ledger_.FindModel(call.device().index(), id);
      if (story != nullptr && caller->MaySee(story->registration.who.uid)) {
        ledger_.RemoveModel(call.device().index(), id);
      }
      return;
    }
    case TRINITY_IOCTL_FPGA_MEMCPY: {
      const auto copy = *call.argument<trinity_ioctl_fpga_memcpy>();
      CheckUse(call, *caller, copy.dbuf_fd, "the source", copy.dbuf_off, copy.user_size);
      return;
    }
    case TRINITY_IOCTL_IDU_SET:
      if (const auto* idu = call.argument<trinity_ioctl_idu>()) {
        for (const int fd :
             {idu->dbuf_cp_data, idu->dbuf_cp_code, idu->dbuf_dsp_data, idu->dbuf_dsp_code}) {
          CheckUse(call, *caller, fd, "the firmware");
        }
      }
      return;
    default:
      return;
  }
}

Checker::Named Checker::Look(const Caller& caller, int fd) {
  auto buffer = common_.buffers.TakeSegment(caller.call, fd);
  if (!buffer) return {.story = ledger_.FindFreed(caller.pid, fd)};
  return {*buffer, ledger_.FindBuffer((*buffer)->id)};
}

Checker::Named Checker::CheckUse(DispatchedCall& call, const Caller& caller, int fd,
                                 std::string_view role, uint64_t offset, uint64_t size) {
  Named named = Look(caller, fd);
  const BufferStory* story = named.story;
  if (story == nullptr) return named;
  const auto report = [&](trinity_emul_finding_kind kind, std::string message, std::string advice) {
    findings_.Add(Now(caller, call.ioctl().name), {.kind = kind,
                                                   .subject = std::string(role),
                                                   .message = std::move(message),
                                                   .history = story->History(),
                                                   .advice = std::move(advice)});
  };
  if (story->release) {
    report(TRINITY_EMUL_USE_AFTER_FREE,
           fmt::format("The call names descriptor {} as {}, but that buffer has been freed{}.", fd,
                       role, named.buffer ? "" : " and closed"),
           "free a buffer only after the last call that names it.");
  } else if (!RangeFits(offset, size, story->bytes_asked)) {
    GiveUpMargin(*ledger_.FindBuffer(story->id), named.buffer->fd.get());
    report(TRINITY_EMUL_SHORT_BUFFER,
           fmt::format("The call has {} in {} bytes from byte {} of buffer {}, but only {} bytes "
                       "were asked for.",
                       role, size, offset, story->id, story->bytes_asked),
           "allocate all that you use. Only rounding to pages hides this.");
  }
  return named;
}

void Checker::ExamineRelease(DispatchedCall& call, const Caller& caller) {
  fingerprints_.DropMappings();
  const int fd = call.argument<trinity_ioctl_hwmem>()->dbuf_fd;
  const auto [buffer, story] = Look(caller, fd);
  if (story == nullptr) return;
  if (!story->release) {
    BufferStory& living = *ledger_.FindBuffer(story->id);
    living.is_accounted_for = true;
    if (auto overrun = FindOverrun(living, buffer->fd.get())) {
      findings_.Add(Now(caller, call.ioctl().name), *std::move(overrun));
    }
    buffer_of_call_[&call] = story->id;
    return;
  }
  findings_.Add(
      Now(caller, call.ioctl().name),
      {.kind = TRINITY_EMUL_DOUBLE_FREE,
       .subject = std::to_string(story->bytes_asked),
       .message = fmt::format("The buffer of descriptor {} has already been freed{}.", fd,
                              buffer ? "" : " and closed"),
       .history = story->History(),
       .advice = "free each buffer once. A copy from dup or fork is still the same buffer."});
}

void Checker::ExamineModel(DispatchedCall& call, const Caller& caller) {
  const auto model = *call.argument<trinity_ioctl_model>();
  CheckUse(call, caller, model.dbuf_fd, "the program", model.program_offset_addr,
           model.program_size);
  if (model.metadata_dbuf_fd != model.dbuf_fd) {
    CheckUse(call, caller, model.metadata_dbuf_fd, "the header");
  }
  if (model.metadata_ext_size != 0) {
    CheckUse(call, caller, model.metadata_ext_dbuf_fd, "the extended metadata", 0,
             model.metadata_ext_size);
  }
}

// Before the device looks, since that overwrites the table, and refuses a closed descriptor.
void Checker::ExamineRun(DispatchedCall& call, const Caller& caller) {
  const auto input = *call.argument<trinity_ioctl_input>();
  const Named table = CheckUse(call, caller, input.dbuf_fd, "the segment table");
  if (!table.buffer || input.num_segments > TRIV2_MAX_SEGMENTS) return;
  std::vector<int32_t> descriptors(input.num_segments);
  if (!ReadAt(table.buffer->fd.get(), 0, std::as_writable_bytes(std::span(descriptors)))) return;

  const uint32_t device = call.device().index();
  const Model* model = common_.models.Find(device, caller, input.model_id);
  const ModelStory* known = model != nullptr ? ledger_.FindModel(device, model->id) : nullptr;
  for (uint32_t segment = 0; segment < descriptors.size(); ++segment) {
    const int fd = descriptors[segment];
    const BufferStory* story = fd >= 0 ? Look(caller, fd).story : nullptr;
    if (story == nullptr || !story->release) continue;
    if (known != nullptr && known->weights_buffer == story->id) continue;
    std::string role = fmt::format("segment {}", segment);
    if (const auto survey = known != nullptr ? SurveyOf(caller, *model) : nullptr) {
      const auto extents = survey->extents();
      const auto extent = std::ranges::find(extents, segment, &Survey::Extent::segment);
      if (extent != extents.end()) {
        role = fmt::format("{} of {}", FieldText(extent->label), known->Title());
      }
    }
    CheckUse(call, caller, fd, role);
  }
}

Cleanup Checker::WatchRequest(uint32_t device, const Request& request, Region table) {
  const Run<Region>& run = request.run;
  const ModelStory* model = ledger_.FindModel(device, request.label.model_id);
  const bool is_from_library = model != nullptr && model->is_from_library;
  Flight flight{
      .submission = Now(request.who, is_from_library ? "a run of libnpu-engine" : "RUN_INPUT"),
      .device = device,
      .req_id = run.terms.req_id,
      .repeats = !request.is_blocking(),
      .model = model != nullptr ? *model : ModelStory{.label = "a model"}};
  const auto survey = UserOf(request.who.uid).surveys.Find(run);
  for (const Survey::Extent& extent :
       survey ? survey->extents() : std::span<const Survey::Extent>()) {
    if (extent.segment >= run.segments.size() || !run.segments[extent.segment].buffer) continue;
    const Region& segment = run.segments[extent.segment];
    flight.uses.push_back({std::string(FieldText(extent.label)),
                           {segment.buffer, segment.offset + extent.offset, extent.size},
                           extent.is_written != 0,
                           extent.is_input != 0});
  }
  // The driver writes addresses into the table, and on a board the firmware reads them from there.
  flight.uses.push_back({"the segment table", std::move(table), true});
  flight.uses.push_back({.label = "the program", .region = run.program, .is_size_checked = true});
  return flights_.Begin(std::move(flight));
}

void Checker::OnAnswer(DispatchedCall& call, const Status& answer) {
  const uint32_t command = call.ioctl().command;
  const auto freed = buffer_of_call_.extract(&call);
  const bool is_news =
      freed || command == TRINITY_IOCTL_REGISTER_MODEL || command == TRINITY_IOCTL_EMUL_IMPORT;
  if (!answer || !is_news) return;
  const Result<Caller> caller = call.IdentifyCaller();
  if (!caller) return;
  const Event event = Now(*caller, call.ioctl().name);
  if (freed) {
    ledger_.NoteRelease(freed.mapped(), call.argument<trinity_ioctl_hwmem>()->dbuf_fd, event);
  } else if (command == TRINITY_IOCTL_REGISTER_MODEL) {
    NoteModel(call.device().index(), *caller, call.argument<trinity_ioctl_model>()->id);
  } else if (const auto [buffer, story] = Look(*caller, *call.argument<int32_t>());
             buffer && story == nullptr) {
    ledger_.AddBuffer({buffer->id, buffer->size, event});
    ledger_.NoteGiven(buffer->id, *call.argument<int32_t>());
  }
}

void Checker::NoteModel(uint32_t device, const Caller& caller, uint64_t id) {
  const Model& model = *common_.models.Find(device, caller, id);
  const auto survey = SurveyOf(caller, model);
  ledger_.AddModel(device, id,
                   {Now(caller, "REGISTER_MODEL"), fmt::format("model {:#x}", id),
                    std::string(survey ? FieldText(survey->model_name) : "")});
}

void Checker::OnBufferMade(DispatchedCall& call, int memfd) {
  const std::optional<uint64_t> id =
      InodeOf(memfd)
          .map([&](Inode inode) { return common_.buffers.IdOf(inode); })
          .value_or(std::nullopt);
  const Result<Identity> who = call.call().Identify();
  if (!id || !who) return;
  buffer_of_call_[&call] = *id;
  ledger_.AddBuffer(
      {*id, call.argument<trinity_ioctl_hwmem>()->size, Now(*who, call.ioctl().name)});
  MarkMarginOfNew(*ledger_.FindBuffer(*id), memfd);
}

void Checker::OnBufferGiven(DispatchedCall& call, const Result<int>& fd) {
  if (const auto made = buffer_of_call_.extract(&call)) ledger_.NoteGiven(made.mapped(), fd);
}

Status Checker::TakeNote(uint32_t device, const Caller& caller, const trinity_emul_note& note) {
  return notes_.Take(device, caller, Now(caller, FieldText(note.call)), note);
}

Event Checker::Now(const Identity& who, std::string_view call) const {
  Debugger* debugger = findings_.debugger();
  return {who, std::string(call), common_.timers.Now() - started_,
          debugger != nullptr ? debugger->StackOfCall(who) : Stack()};
}

void Checker::SweepSoon() {
  next_sweep_ = common_.timers.After(kSweepPeriod, [this] {
    fingerprints_.DropMappings();
    notes_.Sweep();
    ledger_.Sweep(/*last=*/false);
    findings_.SumUpEndedProcesses();
    SweepSoon();
  });
}

void Checker::ShutDown() {
  shut_down_ = true;
  for (auto& [uid, user] : users_) user.surveys.GiveUp();
}

std::vector<Finding> Checker::Finish() {
  notes_.Sweep();
  ledger_.Sweep(/*last=*/true);
  return findings_.SumUpAll();
}

}  // namespace trinity::emul
