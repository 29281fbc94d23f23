#include "emul/device/triv2_device.h"

#include <algorithm>

#include "base/mapping.h"
#include "base/text.h"
#include "emul/device/checks/checker.h"
#include "emul/device/segment_table.h"

namespace trinity::emul {
namespace {

constexpr uint32_t kVersion =
    TRINITY_DEV_VISION2 << TRINITY_SHIFT_DEV | 2 << TRINITY_SHIFT_MAJOR_VER;
constexpr uint32_t kDspmBytes = 0x30000;

bool Any(const Request& /*request*/) { return true; }

std::string WhyItNeverRuns(const Segments& segments, const Caller& caller) {
  if (segments.has_marker) return "a marker in the table makes it wait for another kernel module";
  return caller.fault == RunFault::kHang ? "a fault rule made it hang" : "";
}

Failure ShuttingDown() { return Fail(ECANCELED, "the device is shutting down"); }

}  // namespace

Triv2Device::Triv2Device(Common& common, uint32_t index) : common_(common), index_(index) {
  if (driver_.boots_with_firmware) firmware_ = Firmware();
  // The checks come before the faults, so that they also see a call that a rule fails.
  if (common.checker != nullptr) interceptors_.insert(interceptors_.end() - 1, common.checker);
}

void Triv2Device::ShutDown() {
  shutting_down_ = true;
  faults_.ShutDown();
  scheduler_.EndAll(Any, ShuttingDown());
}

FileId Triv2Device::Open(const Identity& opener) {
  const FileId file{++common_.last_file_id};
  openers_[file] = opener;
  stats_.NoteOpen(opener);
  instruments_.NoteOpen(file);
  return file;
}

void Triv2Device::Release(FileId file) {
  // No transport tells who closes a file, so its opener counts as the closer.
  const Identity closer = openers_.extract(file).mapped();
  files_with_exact_endings_.erase(file);
  stats_.NoteClose(closer);
  instruments_.NoteRelease(file);
  common_.models.NoteClose(index_, file, closer, /*is_last=*/openers_.empty());
  // Only repeating requests can be left, since an ioctl in progress keeps its file open.
  if (driver_.hw_mode_repeats) {
    scheduler_.EndAll([&](const Request& request) { return request.run.terms.file == file; }, {});
  }
  runner().Tell({Forget::What::kFile, static_cast<uint64_t>(file)});
}

Status Triv2Device::CheckCommand(const Ioctl& ioctl) {
  const auto lacks = [&](std::string_view advice) {
    return Fail(ENOTTY, "{}", driver_.Blame("the command has no handler", advice));
  };
  if (ioctl.command == TRINITY_IOCTL_IDU_SET && !driver_.has_idu_set) {
    return lacks("the firmware is loaded at boot, so take ENOTTY for success");
  }
  if (ioctl.command == TRINITY_IOCTL_STOP_REQUEST && !driver_.has_stop_request) {
    return lacks("wait for the request, or end all running ones with STOP_REQUESTS");
  }
  if (ioctl.command == TRINITY_IOCTL_FPGA_MEMCPY && !driver_.has_fpga_memcpy) {
    return lacks("map the buffer, and copy from the mapping");
  }
  if (firmware_ || !ioctl.Has(Ioctl::kNeedsFirmware)) return {};
  constexpr std::string_view kAdvice = "load it with IDU_SET or `triv2 control load`";
  if (driver_.boots_with_firmware) return Fail(EFAULT, "no firmware is loaded; {}", kAdvice);
  return Fail(EFAULT, "{}", driver_.Blame("no firmware is loaded at boot", kAdvice));
}

int32_t Triv2Device::GetNextRequest() {
  return static_cast<int32_t>(
      ++common_.last_request_ids[driver_.devices_share_request_ids ? 0 : index_]);
}

uint32_t Triv2Device::GetVersion() { return kVersion; }
uint32_t Triv2Device::GetDspm() { return kDspmBytes; }

int32_t Triv2Device::GetState() {
  return firmware_ && !scheduler_.suspended() ? TRINITY_STATE_READY : TRINITY_STATE_PAUSE;
}

// `attempt` returns false if there is no room. The user's own workers may be caching buffers that
// have been closed, so they drop those before a second try. Other users' workers keep theirs.
void Triv2Device::AttemptWithRoom(uid_t uid, const std::function<bool(bool last)>& attempt) {
  if (attempt(false)) return;
  const auto when_all_are_done = std::make_shared<Cleanup>([attempt] { attempt(true); });
  for (Runner* each : common_.runners) each->Reclaim(uid, [when_all_are_done] {});
}

Result<BufferMaker> Triv2Device::Reserve(uid_t uid, const trinity_ioctl_hwmem& hwmem) {
  std::shared_ptr<Cleanup> pooled;
  if (hwmem.type == TRINITY_HWMEM_DMA_CONT && driver_.contiguous_pool_bytes != UINT64_MAX) {
    // UsageOf notices buffers that have just been closed, which return their share of the pool.
    common_.buffers.UsageOf(index_);
    uint64_t& used = common_.contiguous_bytes;
    if (!RangeFits(used, hwmem.size, driver_.contiguous_pool_bytes)) {
      return Fail(
          ENOMEM, "{}",
          driver_.Blame("contiguous memory comes from a pool of under 6 MiB, which has no room",
                        "ask for TRINITY_HWMEM_DMA_IOMMU"));
    }
    const uint64_t size = RoundUp(hwmem.size, kPageBytes);
    used += size;
    pooled = std::make_shared<Cleanup>([&used, size] { used -= size; });
  }
  return common_.buffers.Reserve(index_, uid, hwmem.size, std::move(pooled));
}

Status Triv2Device::AllocateBuffer(const Caller& caller, const trinity_ioctl_hwmem& hwmem,
                                   Allocated allocated) {
  if (shutting_down_) return ShuttingDown();
  const Identity& who = caller;
  AttemptWithRoom(who.uid, [=, this, size = uint64_t{hwmem.size}](bool last) {
    Result<BufferMaker> maker = Reserve(who.uid, hwmem);
    if (!maker && !last) return false;
    allocated(std::move(maker).map([&](BufferMaker make) -> BufferMaker {
      return [=, this, make = std::move(make)](int memfd) {
        return make(memfd).map([&] { stats_.NoteAllocation(who, size); });
      };
    }));
    return true;
  });
  return {};
}

Status Triv2Device::DeallocateBuffer(const Caller& caller, trinity_ioctl_hwmem& hwmem) {
  const auto buffer = TRY(common_.buffers.Take(caller.call, hwmem.dbuf_fd));
  stats_.NoteDeallocation(caller, common_.buffers.MarkDeallocated(*buffer) ? buffer->size : 0);
  // Any device's workers may have mapped it.
  for (Runner* each : common_.runners) each->Tell({Forget::What::kBuffer, buffer->id});
  return {};
}

Status Triv2Device::ImportBuffer(const Caller& caller, int32_t& fd, Completion complete) {
  AttemptWithRoom(caller.uid, [=, this](bool last) {
    const Result<uint64_t> added = common_.buffers.Import(index_, caller, fd);
    if (!added && added.error().code == ENOMEM && !last) return false;
    complete(added.map([&](uint64_t bytes) { stats_.NoteAllocation(caller, bytes); }));
    return true;
  });
  return {};
}

Result<Payload> Triv2Device::FpgaMemcpy(const Caller& caller,
                                        const trinity_ioctl_fpga_memcpy& copy) {
  if (copy.dbuf_off % kPageBytes != 0) return Fail(EINVAL, "the offset must be whole pages");
  const auto buffer = TRY(common_.buffers.Take(caller.call, copy.dbuf_fd));
  if (!RangeFits(copy.dbuf_off, copy.user_size, buffer->size)) {
    return Fail(EINVAL, "the range leaves its buffer of {} bytes", buffer->size);
  }
  auto mapping = std::make_shared<Mapping>(TRY(Mapping::Create(buffer->fd.get(), buffer->size)));
  return Payload{mapping->bytes().subspan(copy.dbuf_off, RoundUp(copy.user_size, 4)),
                 std::make_shared<std::tuple<decltype(mapping), decltype(buffer)>>(mapping, buffer),
                 buffer->fd.get(), copy.dbuf_off};
}

Status Triv2Device::RegisterModel(const Caller& caller, trinity_ioctl_model& model) {
  model.id = TRY(common_.models.Register(index_, caller, model));
  return {};
}

Failure Triv2Device::NoSuchModel(int code, const Caller& caller, uint64_t id,
                                 std::string_view reason) const {
  if (!common_.models.WasDropped(caller.pid, id)) return Fail(code, "{}", reason);
  return Fail(
      code, "{}",
      driver_.Blame("the model went when this process closed another descriptor of the device",
                    "close none while you need your models, or register them again"));
}

Status Triv2Device::DeregisterModel(const Caller& caller, uint64_t& id) {
  const Model* model = common_.models.Find(index_, caller, id);
  if (model == nullptr) return NoSuchModel(ENOENT, caller, id, "no such model is registered");
  common_.models.Remove(*model);
  return {};
}

Status Triv2Device::RunInput(const Caller& caller, const trinity_ioctl_input& input,
                             Completion complete) {
  if (shutting_down_) return ShuttingDown();
  const Model* model = common_.models.Find(index_, caller, input.model_id);
  if (model == nullptr) {
    return NoSuchModel(EINVAL, caller, input.model_id,
                       "no such model; one lasts until the file that registered it is closed");
  }
  if (model->program.size == 0 && input.output_mode != TRINITY_OUTPUT_HW) {
    complete({});
    return {};
  }
  Segments segments = TRY(ResolveSegments(common_.buffers, caller.call, input));
  Request request = ParseRequest(caller, input, common_.settings.timeout_scale);
  request.why_it_never_runs = WhyItNeverRuns(segments, caller);
  request.has_exact_ending = files_with_exact_endings_.contains(caller.file);
  request.call = &caller.call;
  request.run.terms.file = caller.file;
  request.run.terms.corrupt = caller.fault == RunFault::kCorrupt;
  request.run.terms.skips_computing = !common_.settings.compute;
  request.run.program = model->program;
  request.run.metadata = model->metadata;
  request.run.extended_metadata = model->extended_metadata;
  request.run.segments = std::move(segments.regions);
  request.complete = std::move(complete);
  if (common_.checker != nullptr) {
    request.watch = common_.checker->WatchRequest(index_, request, std::move(segments.table));
  }
  return scheduler_.Submit(std::move(request));
}

// Whoever has stopped a run may count on its buffers staying as they are.
Status Triv2Device::AnswerAfterAborts(const Status& answer, Completion complete) {
  runner().AfterAborts(std::bind_front(std::move(complete), answer));
  return {};
}

Status Triv2Device::StopRequests(const Caller& caller, Completion complete) {
  scheduler_.EndAll(
      [&](const Request& request) { return request.has_slot() && caller.MaySee(request.who.uid); },
      {});
  return AnswerAfterAborts({}, std::move(complete));
}

// Callers choose their ids, so several may share one. The caller's own request goes first.
Status Triv2Device::StopRequest(const Caller& caller, int32_t& req_id, Completion complete) {
  const auto visible = [&](const Request& request) {
    return request.run.terms.req_id == req_id && caller.MaySee(request.who.uid);
  };
  const auto own = [&](const Request& request) {
    return visible(request) && request.who.pid == caller.pid;
  };
  if (scheduler_.EndAll(own, {}) == 0 && scheduler_.EndAll(visible, {}) == 0) {
    return Fail(ENOENT, "no such request is queued or running");
  }
  return AnswerAfterAborts({}, std::move(complete));
}

Status Triv2Device::CancelRequest(const Caller& caller, int32_t& req_id, Completion complete) {
  const auto is_it = [&](const Request& request) {
    return request.run.terms.req_id == req_id && request.run.terms.file == caller.file &&
           request.who.pid == caller.pid;
  };
  if (scheduler_.EndAll(is_it, {}) == 0) return Fail(ENOENT, "this file has no such request");
  return AnswerAfterAborts({}, std::move(complete));
}

Status Triv2Device::SetExactEndings(const Caller& caller, uint32_t& on) {
  files_with_exact_endings_.erase(caller.file);
  if (on != 0) files_with_exact_endings_.insert(caller.file);
  return {};
}

Status Triv2Device::StatCurrentApp(const Caller& caller, trinity_ioctl_stat_app& app) {
  app = stats_.Describe(caller);
  return {};
}

Status Triv2Device::StatApps(const Caller& /*caller*/, trinity_ioctl_stat_apps& apps) {
  stats_.ListApps(apps);
  return {};
}

Status Triv2Device::StatRequests(const Caller& caller, trinity_ioctl_stat_reqs& requests) {
  stats_.ListRequests(caller, requests);
  return {};
}

Result<std::shared_ptr<StoredProfile>> Triv2Device::FindProfile(const Caller& caller,
                                                                int32_t req_id) const {
  auto closest = common_.profiles.Find(req_id, caller, index_);
  if (closest && !driver_.devices_share_request_ids) {
    if (auto newest = common_.profiles.FindNewest(req_id, caller, index_)) return newest;
    return Fail(ENOENT, "{}",
                driver_.Blame("each device has its own requests", "ask the one that ran it"));
  }
  if (closest || scheduler_.profiling()) return closest;
  constexpr std::string_view kAdvice = "run `triv2 control profile-on` before the request";
  if (driver_.boots_with_profiles) return Fail(ENOENT, "profiles are off; {}", kAdvice);
  return Fail(ENOENT, "{}", driver_.Blame("profiles are off at boot", kAdvice));
}

Result<std::shared_ptr<StoredProfile>> Triv2Device::FindUnreadProfile(const Caller& caller,
                                                                      int32_t req_id) {
  auto stored = TRY(FindProfile(caller, req_id));
  if (!stored->profile) return Fail(ENOENT, "the profile has been read, and profile.consume is on");
  return stored;
}

Status Triv2Device::GetProfileMeta(const Caller& caller, trinity_ioctl_profile_meta& meta) {
  const auto profile = TRY(FindUnreadProfile(caller, meta.req_id))->profile;
  meta.total_cycles = profile->summary.total_cycles;
  meta.total_ops = profile->records.size() / sizeof(triv2_op_profile);
  meta.input_footprint = driver_.gives_footprints ? profile->summary.input_footprint : -1;
  meta.output_footprint = driver_.gives_footprints ? profile->summary.output_footprint : -1;
  meta.profile_size = profile->records.size();
  return {};
}

Result<Payload> Triv2Device::GetProfileBuff(const Caller& caller,
                                            const trinity_ioctl_profile_buff& buff) {
  const auto stored = TRY(FindUnreadProfile(caller, buff.req_id));
  const ByteView records = stored->profile->records;
  if (!RangeFits(buff.profile_pos, buff.profile_size, records.size())) {
    return Fail(ERANGE, "the profile has {} bytes, as GET_PROFILE_META tells", records.size());
  }
  Payload payload{records.subspan(buff.profile_pos, buff.profile_size), stored->profile};
  if (common_.settings.consume_profiles && payload.bytes.end() == records.end()) {
    payload.on_delivery = [stored] { stored->profile.reset(); };
  }
  return payload;
}

Status Triv2Device::GetProfilePath(const Caller& caller, trinity_emul_profile_path& path,
                                   Completion complete) {
  const auto stored = TRY(FindProfile(caller, path.req_id));
  const auto answer = [&path, complete = std::move(complete)](const std::string& found) {
    SetField(path.path, found);
    complete({});
  };
  if (stored->file) {
    stored->file->FindPath(answer);
  } else {
    answer("");
  }
  return {};
}

Status Triv2Device::RequireAuthority(const Caller& caller) const {
  const auto is_own = [&](const auto& file) { return file.second.uid == caller.uid; };
  if (caller.IsAdministrator() || std::ranges::all_of(openers_, is_own)) return {};
  return Fail(EPERM, "another user has the device open, so this needs root");
}

DeviceFaults::Hooks Triv2Device::FaultHooks() {
  return {.require_authority = [this](const Caller& caller) { return RequireAuthority(caller); },
          .count = [this] { common_.counters[index_].CountFault(); },
          .reset =
              [this](int64_t uid, const Status& why) {
                scheduler_.EndAll(
                    [&](const Request& request) {
                      return uid == TRINITY_EMUL_ANY || uid == request.who.uid;
                    },
                    why);
              }};
}

void Triv2Device::UnloadFirmware() {
  firmware_.reset();
  scheduler_.EndAll(Any, Fail(ECANCELED, "the firmware was unloaded"));
}

Status Triv2Device::SetIdu(const Caller& caller, const trinity_ioctl_idu* idu,
                           Completion complete) {
  TRY(RequireAuthority(caller));
  return AnswerAfterAborts(ReplaceFirmware(caller, idu), std::move(complete));
}

Status Triv2Device::ReplaceFirmware(const Caller& caller, const trinity_ioctl_idu* idu) {
  if (idu == nullptr) {
    UnloadFirmware();
    return {};
  }
  Firmware firmware;
  for (const int fd :
       {idu->dbuf_cp_data, idu->dbuf_cp_code, idu->dbuf_dsp_data, idu->dbuf_dsp_code}) {
    auto buffer = common_.buffers.Take(caller.call, fd);
    if (!buffer) {
      UnloadFirmware();
      return Fail(EINVAL, "{}; no firmware is loaded now", buffer.error().reason);
    }
    firmware.push_back(std::move(*buffer));
  }
  firmware_ = std::move(firmware);
  return {};
}

Status Triv2Device::Control(const Caller& caller, uint32_t& control, Completion complete) {
  // Turning on what is already on needs no authority. libnpu-engine does so for every user.
  if (control == TRINITY_EMUL_PROFILE_ON && scheduler_.profiling()) {
    return AnswerAfterAborts({}, std::move(complete));
  }
  TRY(RequireAuthority(caller));
  return AnswerAfterAborts(ApplyControl(control), std::move(complete));
}

Status Triv2Device::ApplyControl(uint32_t control) {
  switch (control) {
    case TRINITY_EMUL_STOP:
      scheduler_.EndAll(&Request::has_slot, {});
      return {};
    case TRINITY_EMUL_SUSPEND:
      scheduler_.Suspend();
      return {};
    case TRINITY_EMUL_RESUME:
      scheduler_.Resume();
      return {};
    case TRINITY_EMUL_RESET:
      scheduler_.Suspend();
      scheduler_.EndAll(&Request::has_slot, {});
      UnloadFirmware();
      if (driver_.reset_reloads_firmware) firmware_ = Firmware();
      scheduler_.Resume();
      return {};
    case TRINITY_EMUL_LOAD:
      firmware_ = Firmware();
      return {};
    case TRINITY_EMUL_PROFILE_ON:
    case TRINITY_EMUL_PROFILE_OFF:
      scheduler_.SetProfiling(control == TRINITY_EMUL_PROFILE_ON);
      return {};
    default:
      return Fail(EINVAL, "no such control; see <misc/trinity_emul.h>");
  }
}

trinity_emul_identity Triv2Device::GetIdentity() {
  trinity_emul_identity identity{.signature = TRINITY_EMUL_SIGNATURE,
                                 .transport = common_.transport,
                                 .device_index = index_,
                                 .device_count = common_.settings.device_count};
  SetField(identity.release, TRINITY_RELEASE);
  SetField(identity.backend, BackendName(common_.settings.backend));
  return identity;
}

trinity_emul_status Triv2Device::GetStatus() {
  const Buffers::Usage usage = common_.buffers.UsageOf(index_);
  return {.firmware_loaded = firmware_.has_value(),
          .suspended = scheduler_.suspended(),
          .memory_limit = common_.settings.MemoryLimit(),
          .memory_used = usage.bytes,
          .num_buffers = usage.buffers,
          .num_models = common_.models.CountOn(index_),
          .num_open_files = static_cast<uint32_t>(openers_.size()),
          .num_active_reqs = static_cast<uint32_t>(scheduler_.size())};
}

Status Triv2Device::GetActivity(const Caller& caller, trinity_emul_activity& activity) {
  stats_.ListNewest(caller, activity);
  return {};
}

Status Triv2Device::GetSetting(const Caller& /*caller*/, trinity_emul_setting& setting) {
  SetField(setting.value, TRY(ShowSetting(common_.settings, FieldText(setting.key))));
  return {};
}

trinity_emul_manner Triv2Device::GetManner() {
  return {.checks = common_.checker != nullptr,
          .driver = static_cast<uint8_t>(common_.settings.driver),
          .device_clock = common_.settings.clock == ClockKind::kDevice};
}

Status Triv2Device::TakeNote(const Caller& caller, trinity_emul_note& note) {
  return common_.checker != nullptr ? common_.checker->TakeNote(index_, caller, note) : Status();
}

}  // namespace trinity::emul
