#include "emul/triv2_device.h"

#include <algorithm>

#include "base/text.h"
#include "emul/segment_table.h"

namespace trinity::emul {
namespace {

constexpr uint32_t kVersion =
    TRINITY_DEV_VISION2 << TRINITY_SHIFT_DEV | 2 << TRINITY_SHIFT_MAJOR_VER;
constexpr uint32_t kDspmBytes = 0x30000;

bool Any(const Request& /*request*/) { return true; }

const char* WhyItNeverRuns(const Segments& segments, const Client& client) {
  if (segments.has_marker) return "a marker in the table makes it wait for another kernel module";
  return client.fault == RunFault::kHang ? "a fault rule made it hang" : nullptr;
}

Failure ShuttingDown() { return Fail(ECANCELED, "the device is shutting down"); }

}  // namespace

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
  stats_.NoteClose(openers_.extract(file).mapped());
  instruments_.NoteRelease(file);
  common_.models.RemoveAllOf(file);
  // Only repeating requests can be left, since an ioctl in progress keeps its file open.
  scheduler_.EndAll([&](const Request& request) { return request.work.file == file; }, {});
  TellWorkers({Forget::What::kFile, static_cast<uint64_t>(file)});
}

Status Triv2Device::RequireFirmware() {
  if (firmware_) return {};
  return Fail(EFAULT, "no firmware is loaded; load it with IDU_SET or `triv2 control load`");
}

uint32_t Triv2Device::GetVersion() { return kVersion; }
uint32_t Triv2Device::GetDspm() { return kDspmBytes; }

int32_t Triv2Device::GetState() {
  return firmware_ && !scheduler_.suspended() ? TRINITY_STATE_READY : TRINITY_STATE_PAUSE;
}

Result<BufferMaker> Triv2Device::AllocateBuffer(const Client& client,
                                                const trinity_ioctl_hwmem& hwmem) {
  if (shutting_down_) return ShuttingDown();
  const uint64_t size = hwmem.size;
  BufferMaker make = TRY(common_.buffers.Reserve(index_, client.uid, size));
  return [this, make = std::move(make), who = static_cast<const Identity&>(client),
          size](int memfd) { return make(memfd).map([&] { stats_.NoteAllocation(who, size); }); };
}

Status Triv2Device::DeallocateBuffer(const Client& client, trinity_ioctl_hwmem& hwmem) {
  const auto buffer = TRY(common_.buffers.Take(client.caller, hwmem.dbuf_fd));
  stats_.NoteDeallocation(client, common_.buffers.MarkDeallocated(*buffer) ? buffer->size : 0);
  common_.tell_workers({Forget::What::kBuffer, buffer->id});
  return {};
}

Status Triv2Device::ImportBuffer(const Client& client, int32_t& fd) {
  stats_.NoteAllocation(client, TRY(common_.buffers.Import(index_, client, fd)));
  return {};
}

Result<Payload> Triv2Device::FpgaMemcpy(const Client& client,
                                        const trinity_ioctl_fpga_memcpy& copy) {
  if (copy.dbuf_off % kPageBytes != 0) return Fail(EINVAL, "the offset must be whole pages");
  const auto buffer = TRY(common_.buffers.Take(client.caller, copy.dbuf_fd));
  if (!RangeFits(copy.dbuf_off, copy.user_size, buffer->size)) {
    return Fail(EINVAL, "the range leaves its buffer of {} bytes", buffer->size);
  }
  auto mapping = std::make_shared<Mapping>(TRY(Mapping::Create(buffer->fd.get(), buffer->size)));
  return Payload{mapping->bytes().subspan(copy.dbuf_off, RoundUp(copy.user_size, 4)), mapping};
}

Status Triv2Device::RegisterModel(const Client& client, trinity_ioctl_model& model) {
  model.id = TRY(common_.models.Register(index_, client, model));
  return {};
}

Status Triv2Device::DeregisterModel(const Client& client, uint64_t& id) {
  const Model* model = common_.models.Find(index_, client, id);
  if (model == nullptr) return Fail(ENOENT, "no such model is registered");
  common_.models.Remove(*model);
  return {};
}

Status Triv2Device::RunInput(const Client& client, const trinity_ioctl_input& input,
                             Completion complete) {
  if (shutting_down_) return ShuttingDown();
  const Model* model = common_.models.Find(index_, client, input.model_id);
  if (model == nullptr) {
    return Fail(EINVAL, "no such model; one lasts until the file that registered it is closed");
  }
  if (model->program.size == 0 && input.output_mode != TRINITY_OUTPUT_HW) {
    complete({});
    return {};
  }
  Segments segments = TRY(ResolveSegments(common_.buffers, client.caller, input));
  const char* why_it_never_runs = WhyItNeverRuns(segments, client);
  return scheduler_.Submit({.who = static_cast<const Identity&>(client),
                            .input = input,
                            .work = {.file = client.file,
                                     .uid = client.uid,
                                     .req_id = input.req_id,
                                     .program = model->program,
                                     .metadata = model->metadata,
                                     .extended_metadata = model->extended_metadata,
                                     .segments = std::move(segments.regions),
                                     .corrupt = client.fault == RunFault::kCorrupt},
                            .why_it_never_runs = why_it_never_runs,
                            .caller = &client.caller,
                            .complete = std::move(complete)});
}

Status Triv2Device::StopRequests(const Client& client) {
  scheduler_.EndAll(
      [&](const Request& request) { return request.has_slot() && client.MaySee(request.who.uid); },
      {});
  return {};
}

// Ids are the callers' own labels, so a process that has used this one means its own request.
Status Triv2Device::StopRequest(const Client& client, int32_t& req_id) {
  const auto visible = [&](const Request& request) {
    return request.work.req_id == req_id && client.MaySee(request.who.uid);
  };
  const auto own = [&](const Request& request) {
    return visible(request) && request.who.pid == client.pid;
  };
  if (scheduler_.EndAll(own, {}) != 0 || scheduler_.EndAll(visible, {}) != 0) return {};
  return Fail(ENOENT, "no such request is queued or running");
}

Status Triv2Device::StatCurrentApp(const Client& client, trinity_ioctl_stat_app& app) {
  app = stats_.Describe(client);
  return {};
}

Status Triv2Device::StatApps(const Client& /*client*/, trinity_ioctl_stat_apps& apps) {
  stats_.ListApps(apps);
  return {};
}

Status Triv2Device::StatRequests(const Client& client, trinity_ioctl_stat_reqs& requests) {
  stats_.ListRequests(client, requests);
  return {};
}

Result<std::shared_ptr<profile::StoredProfile>> Triv2Device::FindUnreadProfile(const Client& client,
                                                                               int32_t req_id) {
  auto profile = TRY(common_.profiles.Find(req_id, client, index_));
  if (!profile->records) {
    return Fail(ENOENT, "the profile has been read, and profile.consume is on");
  }
  return profile;
}

Status Triv2Device::GetProfileMeta(const Client& client, trinity_ioctl_profile_meta& meta) {
  const auto profile = TRY(FindUnreadProfile(client, meta.req_id));
  meta.total_cycles = profile->total_cycles;
  meta.total_ops = profile->records->size() / sizeof(triv2_op_profile);
  meta.input_footprint = profile->input_footprint;
  meta.output_footprint = profile->output_footprint;
  meta.profile_size = profile->records->size();
  return {};
}

Result<Payload> Triv2Device::GetProfileBuff(const Client& client,
                                            const trinity_ioctl_profile_buff& buff) {
  const auto profile = TRY(FindUnreadProfile(client, buff.req_id));
  const ByteView records = *profile->records;
  if (!RangeFits(buff.profile_pos, buff.profile_size, records.size())) {
    return Fail(ERANGE, "the profile has {} bytes, as GET_PROFILE_META tells", records.size());
  }
  Payload payload{records.subspan(buff.profile_pos, buff.profile_size), profile->records};
  if (common_.settings.consume_profiles && payload.bytes.end() == records.end()) {
    payload.on_delivery = [profile] { profile->records.reset(); };
  }
  return payload;
}

Status Triv2Device::GetProfilePath(const Client& client, trinity_emul_profile_path& path) {
  const auto profile = TRY(common_.profiles.Find(path.req_id, client, index_));
  SetField(path.path, profile->file ? profile->file->path() : "");
  return {};
}

Status Triv2Device::RequireAuthority(const Client& client) const {
  const auto is_own = [&](const auto& file) { return file.second.uid == client.uid; };
  if (client.MaySee(geteuid()) || std::ranges::all_of(openers_, is_own)) return {};
  return Fail(EPERM, "another user has the device open, so this needs root");
}

DeviceFaults::Hooks Triv2Device::FaultHooks() {
  return {.require_authority = [this](const Client& client) { return RequireAuthority(client); },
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

Status Triv2Device::SetIdu(const Client& client, const trinity_ioctl_idu* idu) {
  TRY(RequireAuthority(client));
  if (idu == nullptr) {
    UnloadFirmware();
    return {};
  }
  Firmware firmware;
  for (const int fd :
       {idu->dbuf_cp_data, idu->dbuf_cp_code, idu->dbuf_dsp_data, idu->dbuf_dsp_code}) {
    auto buffer = common_.buffers.Take(client.caller, fd);
    if (!buffer) {
      UnloadFirmware();
      return Fail(EINVAL, "{}; no firmware is loaded now", buffer.error().reason);
    }
    firmware.push_back(std::move(*buffer));
  }
  firmware_ = std::move(firmware);
  return {};
}

Status Triv2Device::Control(const Client& client, uint32_t& control) {
  TRY(RequireAuthority(client));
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
      scheduler_.Resume();
      return {};
    case TRINITY_EMUL_LOAD:
      firmware_ = Firmware();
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

Status Triv2Device::GetActivity(const Client& client, trinity_emul_activity& activity) {
  stats_.ListNewest(client, activity);
  return {};
}

Status Triv2Device::GetSetting(const Client& /*client*/, trinity_emul_setting& setting) {
  SetField(setting.value, TRY(ShowSetting(common_.settings, FieldText(setting.key))));
  return {};
}

}  // namespace trinity::emul
