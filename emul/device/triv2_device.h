#pragma once

#include <map>
#include <set>

#include "emul/device/faults/device_faults.h"
#include "emul/device/scheduler.h"

namespace trinity::emul {

// The TRIV2 behind the vtable.
class Triv2Device final : public Device {
 public:
  Triv2Device(Common& common, uint32_t index);

  // Fails every request, now and from now on.
  void ShutDown();

  uint32_t index() const override { return index_; }
  FileId Open(const Identity& opener) override;
  void Release(FileId file) override;
  Instruments& instruments() override { return instruments_; }
  Faults& faults() override { return faults_; }
  std::span<Interceptor* const> interceptors() override { return interceptors_; }
  Status CheckCommand(const Ioctl& ioctl) override;

  uint32_t GetVersion() override;
  uint32_t GetApiLevel() override { return TRINITY_API_LEVEL; }
  int32_t GetState() override;
  uint32_t GetTops() override { return common_.settings.TopsOf(index_); }
  uint32_t GetDspm() override;
  int32_t GetNextRequest() override;

  Status AllocateBuffer(const Caller&, const trinity_ioctl_hwmem&, Allocated) override;
  Status DeallocateBuffer(const Caller&, trinity_ioctl_hwmem&) override;
  Status RegisterModel(const Caller&, trinity_ioctl_model&) override;
  Status DeregisterModel(const Caller&, uint64_t& id) override;

  Status RunInput(const Caller&, const trinity_ioctl_input&, Completion) override;
  Status StopRequests(const Caller&, Completion) override;
  Status StopRequest(const Caller&, int32_t& req_id, Completion) override;

  Status StatCurrentApp(const Caller&, trinity_ioctl_stat_app&) override;
  Status StatApps(const Caller&, trinity_ioctl_stat_apps&) override;
  Status StatRequests(const Caller&, trinity_ioctl_stat_reqs&) override;
  Status GetProfileMeta(const Caller&, trinity_ioctl_profile_meta&) override;
  Result<Payload> GetProfileBuff(const Caller&, const trinity_ioctl_profile_buff&) override;

  Status SetIdu(const Caller&, const trinity_ioctl_idu*, Completion) override;
  Result<Payload> FpgaMemcpy(const Caller&, const trinity_ioctl_fpga_memcpy&) override;

  trinity_emul_identity GetIdentity() override;
  Status ImportBuffer(const Caller&, int32_t& fd, Completion) override;
  Status GetProfilePath(const Caller&, trinity_emul_profile_path&, Completion) override;
  Status Control(const Caller&, uint32_t& control, Completion) override;
  trinity_emul_status GetStatus() override;
  Status GetActivity(const Caller&, trinity_emul_activity&) override;
  Status GetSetting(const Caller&, trinity_emul_setting&) override;
  trinity_emul_manner GetManner() override;
  Status TakeNote(const Caller&, trinity_emul_note&) override;
  Status SetExactEndings(const Caller&, uint32_t& on) override;
  Status CancelRequest(const Caller&, int32_t& req_id, Completion) override;

 private:
  // The buffers that hold it; the built-in firmware has none.
  using Firmware = std::vector<std::shared_ptr<const Buffer>>;

  Status RequireAuthority(const Caller& caller) const;
  DeviceFaults::Hooks FaultHooks();
  Runner& runner() const { return *common_.runners[index_]; }
  void AttemptWithRoom(uid_t uid, const std::function<bool(bool last)>& attempt);
  Result<BufferMaker> Reserve(uid_t uid, const trinity_ioctl_hwmem& hwmem);
  Failure NoSuchModel(int code, const Caller& caller, uint64_t id, std::string_view reason) const;
  Status AnswerAfterAborts(const Status& answer, Completion complete);
  Status ReplaceFirmware(const Caller& caller, const trinity_ioctl_idu* idu);
  Status ApplyControl(uint32_t control);
  void UnloadFirmware();
  Result<std::shared_ptr<StoredProfile>> FindProfile(const Caller&, int32_t req_id) const;
  Result<std::shared_ptr<StoredProfile>> FindUnreadProfile(const Caller&, int32_t req_id);

  Common& common_;
  const Driver& driver_ = common_.driver;
  const uint32_t index_;
  std::map<FileId, Identity> openers_;
  std::set<FileId> files_with_exact_endings_;
  std::optional<Firmware> firmware_;
  bool shutting_down_ = false;
  Stats stats_{common_.timers, driver_.makes_room_for_records};
  DeviceInstruments instruments_{common_, index_,
                                 [this](const Caller& caller) { return RequireAuthority(caller); }};
  Scheduler scheduler_{common_, index_, stats_, instruments_};
  DeviceFaults faults_{common_.timers, common_.fault_rules, index_, FaultHooks()};
  std::vector<Interceptor*> interceptors_{&instruments_, &faults_};
};

}  // namespace trinity::emul
