#include "emul/device/checks/checker.h"

#include "base/text.h"
#include "ioctl/dispatched_call.h"

namespace trinity::emul {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod{250};

Run<Region> ToSurvey(const Caller& caller, Region program, Region header) {
  return {{.file = caller.file, .uid = caller.uid}, std::move(program), std::move(header)};
}

}  // namespace

Checker::Checker(Common& common, Runner& surveyor)
    : common_(common),
      findings_(common.transport == TRINITY_EMUL_LAUNCHER ? Findings::Audience::kStandardError
                                                          : Findings::Audience::kLog,
                common.settings.check_ignore),
      surveys_(common.timers, surveyor, fingerprints_) {}

bool Checker::Intercept(const std::shared_ptr<DispatchedCall>& call) {
  if (!next_sweep_) SweepSoon();
  if (held_.empty() && !StartSurvey(*call)) {
    Examine(*call);
    return false;
  }
  held_.push_back(call);
  return true;
}

// At registration too, which spares the first run the wait for a new worker.
bool Checker::StartSurvey(DispatchedCall& call) {
  const uint32_t command = call.ioctl().command;
  if (shut_down_ ||
      (command != TRINITY_IOCTL_RUN_INPUT && command != TRINITY_IOCTL_REGISTER_MODEL)) {
    return false;
  }
  const Result<Caller> caller = call.IdentifyCaller();
  if (!caller) return false;
  std::optional<Model> model;
  if (command == TRINITY_IOCTL_REGISTER_MODEL) {
    const auto& request = *call.argument<trinity_ioctl_model>();
    if (auto resolved = common_.models.Resolve(*caller, request)) model = std::move(*resolved);
  } else {
    const uint64_t id = call.argument<trinity_ioctl_input>()->model_id;
    if (const Model* found = common_.models.Find(call.device().index(), *caller, id)) {
      model = *found;
    }
  }
  if (!model) return false;
  Run<Region> run = ToSurvey(*caller, model->program, model->metadata);
  if (surveys_.Find(run)) return false;
  surveys_.Make(std::move(run), [this] { ReleaseHeldCalls(); });
  return true;
}

// The first has had its survey.
void Checker::ReleaseHeldCalls() {
  do {
    const std::shared_ptr<DispatchedCall> call = std::move(held_.front());
    held_.pop_front();
    Examine(*call);
    call->Proceed();
  } while (!held_.empty() && !StartSurvey(*held_.front()));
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
    findings_.Add({kind, caller, std::string(call.ioctl().name), std::string(role),
                   std::move(message), story->History(), std::move(advice)});
  };
  if (story->release) {
    report(TRINITY_EMUL_USE_AFTER_FREE,
           fmt::format("The call names descriptor {} as {}, but that buffer has been freed{}.", fd,
                       role, named.buffer ? "" : " and closed"),
           "free a buffer only after the last call that names it.");
  } else if (!RangeFits(offset, size, story->bytes_asked)) {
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
    ledger_.FindBuffer(story->id)->is_accounted_for = true;
    buffer_of_call_[&call] = story->id;
    return;
  }
  findings_.Add(
      {.kind = TRINITY_EMUL_DOUBLE_FREE,
       .who = caller,
       .call = std::string(call.ioctl().name),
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
    const auto survey = known != nullptr
                            ? surveys_.Find(ToSurvey(caller, model->program, model->metadata))
                            : nullptr;
    if (survey) {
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
  Flight flight{Now(request.who, is_from_library ? "a run of libnpu-engine" : "RUN_INPUT"),
                device,
                run.terms.req_id,
                request.is_blocking(),
                model != nullptr ? *model : ModelStory{.label = "a model"},
                surveys_.Find(run)};
  for (const Survey::Extent& extent :
       flight.survey ? flight.survey->extents() : std::span<const Survey::Extent>()) {
    if (extent.segment >= run.segments.size() || !run.segments[extent.segment].buffer) continue;
    const Region& segment = run.segments[extent.segment];
    flight.uses.push_back({FieldText(extent.label),
                           {segment.buffer, segment.offset + extent.offset, extent.size},
                           extent.is_written != 0});
  }
  // The driver writes addresses into the table, and on a board the firmware reads them from there.
  flight.uses.push_back({"the segment table", std::move(table), true});
  flight.uses.push_back({"the program", run.program});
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
  const Deed deed = Now(*caller, call.ioctl().name);
  if (freed) {
    ledger_.NoteRelease(freed.mapped(), call.argument<trinity_ioctl_hwmem>()->dbuf_fd, deed);
  } else if (command == TRINITY_IOCTL_REGISTER_MODEL) {
    NoteModel(call.device().index(), *caller, call.argument<trinity_ioctl_model>()->id);
  } else if (const auto [buffer, story] = Look(*caller, *call.argument<int32_t>());
             buffer && story == nullptr) {
    ledger_.AddBuffer({buffer->id, buffer->size, deed});
    ledger_.NoteGiven(buffer->id, *call.argument<int32_t>());
  }
}

void Checker::NoteModel(uint32_t device, const Caller& caller, uint64_t id) {
  const Model& model = *common_.models.Find(device, caller, id);
  const auto survey = surveys_.Find(ToSurvey(caller, model.program, model.metadata));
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
}

void Checker::OnBufferGiven(DispatchedCall& call, const Result<int>& fd) {
  if (const auto made = buffer_of_call_.extract(&call)) ledger_.NoteGiven(made.mapped(), fd);
}

Status Checker::TakeNote(uint32_t device, const Caller& caller, const trinity_emul_note& note) {
  const auto buffer = common_.buffers.Take(caller.call, note.fd).value_or(nullptr);
  BufferStory* story = buffer ? ledger_.FindBuffer(buffer->id) : nullptr;
  const std::string call(FieldText(note.call));
  const std::string subject(FieldText(note.subject));
  switch (note.topic) {
    case TRINITY_EMUL_NOTE_OWN_BUFFER:
    case TRINITY_EMUL_NOTE_BUFFER:
      if (story == nullptr) return Fail(EINVAL, "descriptor {} is no buffer", +note.fd);
      if (story->is_from_library && note.topic == TRINITY_EMUL_NOTE_OWN_BUFFER) {
        story->cleaning = Now(caller, call);
      }
      story->is_accounted_for = note.topic == TRINITY_EMUL_NOTE_OWN_BUFFER;
      if (!story->is_from_library) story->allocation.call = call;
      story->is_from_library = true;
      return {};
    case TRINITY_EMUL_NOTE_OWN_MODEL:
    case TRINITY_EMUL_NOTE_MODEL: {
      ModelStory* model = ledger_.FindModel(device, note.model_id);
      if (model == nullptr || !caller.MaySee(model->registration.who.uid)) {
        return Fail(EINVAL, "no such model is registered");
      }
      if (note.topic == TRINITY_EMUL_NOTE_OWN_MODEL) {
        model->is_accounted_for = true;
        return {};
      }
      model->registration.call = call;
      *model = {model->registration, subject, model->name, true, buffer ? buffer->id : 0};
      return {};
    }
    case TRINITY_EMUL_NOTE_FINDING: {
      if (note.kind >= kFindingKinds.size()) break;
      const auto kind = static_cast<trinity_emul_finding_kind>(note.kind);
      // The library watches for longer than we do, and so may see the same change.
      if (kind == TRINITY_EMUL_CHANGED_IN_FLIGHT &&
          flights_.TakeRecentChange(caller.pid, note.req_id)) {
        return {};
      }
      findings_.Add({kind, caller, call, subject, std::string(FieldText(note.message)),
                     story != nullptr ? story->History() : std::vector<std::string>(),
                     std::string(FieldText(note.advice))});
      return {};
    }
    default:
      break;
  }
  return Fail(EINVAL, "no such topic or kind; see <misc/trinity_emul_checks.h>");
}

Deed Checker::Now(const Identity& who, std::string_view call) const {
  return {who, std::string(call), common_.timers.Now() - started_};
}

void Checker::SweepSoon() {
  next_sweep_ = common_.timers.After(kSweepPeriod, [this] {
    fingerprints_.DropMappings();
    ledger_.Sweep(/*last=*/false);
    findings_.SumUpEndedProcesses();
    SweepSoon();
  });
}

void Checker::ShutDown() {
  shut_down_ = true;
  surveys_.GiveUp();
}

std::vector<Finding> Checker::Finish() {
  ledger_.Sweep(/*last=*/true);
  return findings_.SumUpAll();
}

}  // namespace trinity::emul
