#pragma once

#include <map>

#include "emul/faults/device_faults.h"
#include "emul/scheduler.h"

namespace trinity::emul {

// The TRIV2 behind the vtable.
class Triv2Device final : public Device {
 public:
  Triv2Device(Common& common, uint32_t index) : common_(common), index_(index) {}

  // Fails every request, now and from now on.
  void ShutDown();

  void TellWorkers(Forget forget) { scheduler_.runner().TellWorkers(forget); }

  uint32_t index() const override { return index_; }
  FileId Open(const Identity& opener) override;
  void Release(FileId file) override;
  Instruments& instruments() override { return instruments_; }
  Faults& faults() override { return faults_; }
  Status RequireFirmware() override;

  uint32_t GetVersion() override;
  uint32_t GetApiLevel() override { return TRINITY_API_LEVEL; }
  int32_t GetState() override;
  uint32_t GetTops() override { return common_.settings.TopsOf(index_); }
  uint32_t GetDspm() override;
  int32_t GetNextRequest() override { return static_cast<int32_t>(++common_.last_request_id); }

  Result<BufferMaker> AllocateBuffer(const Client&, const trinity_ioctl_hwmem&) override;
  Status DeallocateBuffer(const Client&, trinity_ioctl_hwmem&) override;
  Status RegisterModel(const Client&, trinity_ioctl_model&) override;
  Status DeregisterModel(const Client&, uint64_t& id) override;

  Status RunInput(const Client&, const trinity_ioctl_input&, Completion complete) override;
  Status StopRequests(const Client&) override;
  Status StopRequest(const Client&, int32_t& req_id) override;

  Status StatCurrentApp(const Client&, trinity_ioctl_stat_app&) override;
  Status StatApps(const Client&, trinity_ioctl_stat_apps&) override;
  Status StatRequests(const Client&, trinity_ioctl_stat_reqs&) override;
  Status GetProfileMeta(const Client&, trinity_ioctl_profile_meta&) override;
  Result<Payload> GetProfileBuff(const Client&, const trinity_ioctl_profile_buff&) override;

  Status SetIdu(const Client&, const trinity_ioctl_idu*) override;
  Result<Payload> FpgaMemcpy(const Client&, const trinity_ioctl_fpga_memcpy&) override;

  trinity_emul_identity GetIdentity() override;
  Status ImportBuffer(const Client&, int32_t& fd) override;
  Status GetProfilePath(const Client&, trinity_emul_profile_path&) override;
  Status Control(const Client&, uint32_t& control) override;
  trinity_emul_status GetStatus() override;
  Status GetActivity(const Client&, trinity_emul_activity&) override;
  Status GetSetting(const Client&, trinity_emul_setting&) override;

 private:
  // The buffers that hold it; the built-in firmware has none.
  using Firmware = std::vector<std::shared_ptr<const Buffer>>;

  Status RequireAuthority(const Client& client) const;
  DeviceFaults::Hooks FaultHooks();
  void UnloadFirmware();
  Result<std::shared_ptr<profile::StoredProfile>> FindUnreadProfile(const Client&, int32_t req_id);

  Common& common_;
  const uint32_t index_;
  std::map<FileId, Identity> openers_;
  std::optional<Firmware> firmware_ = Firmware();
  bool shutting_down_ = false;
  Stats stats_;
  DeviceInstruments instruments_{common_, index_,
                                 [this](const Client& client) { return RequireAuthority(client); }};
  Scheduler scheduler_{common_, index_, stats_, instruments_};
  DeviceFaults faults_{common_.loop, common_.fault_rules, index_, FaultHooks()};
};

}  // namespace trinity::emul
