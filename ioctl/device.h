// The per-device vtable: one member for each ioctl. docs/ioctls.md gives their errors.
//
// Members see typed values, never a transport. They run on the event loop and do not block.
#pragma once

#include <misc/trinity_emul.h>

#include "base/cleanup.h"
#include "ioctl/caller.h"
#include "ioctl/faults.h"
#include "ioctl/instruments.h"

namespace trinity {

// One open of a node, which dup and fork share.
enum class FileId : uint64_t {};

struct Client : Identity {
  FileId file;
  Caller& caller;  // valid until the ioctl is answered
  RunFault fault = RunFault::kNone;
};

// What a command sends to a pointer inside its argument.
struct Payload {
  ByteView bytes;
  std::shared_ptr<const void> keeper;
  std::function<void()> on_delivery;
};

class Device {
 public:
  using Completion = std::function<void(const Status&)>;

  virtual ~Device() = default;

  virtual uint32_t index() const = 0;
  virtual FileId Open(const Identity& opener) = 0;
  virtual void Release(FileId file) = 0;
  virtual Instruments& instruments() = 0;
  virtual Faults& faults() = 0;

  // The driver checks this before it looks at the argument of a command that needs the firmware.
  virtual Status RequireFirmware() = 0;

  virtual uint32_t GetVersion() = 0;
  virtual uint32_t GetApiLevel() = 0;
  virtual int32_t GetState() = 0;
  virtual uint32_t GetTops() = 0;
  virtual uint32_t GetDspm() = 0;
  virtual int32_t GetNextRequest() = 0;

  // Sets the memory aside; the transport then supplies the memfd.
  virtual Result<BufferMaker> AllocateBuffer(const Client&, const trinity_ioctl_hwmem&) = 0;
  virtual Status DeallocateBuffer(const Client&, trinity_ioctl_hwmem&) = 0;
  virtual Status RegisterModel(const Client&, trinity_ioctl_model&) = 0;
  virtual Status DeregisterModel(const Client&, uint64_t& id) = 0;

  // Unless this fails, `complete` is called once, now or later.
  virtual Status RunInput(const Client&, const trinity_ioctl_input&, Completion complete) = 0;
  virtual Status StopRequests(const Client&) = 0;
  virtual Status StopRequest(const Client&, int32_t& req_id) = 0;

  virtual Status StatCurrentApp(const Client&, trinity_ioctl_stat_app&) = 0;
  virtual Status StatApps(const Client&, trinity_ioctl_stat_apps&) = 0;
  virtual Status StatRequests(const Client&, trinity_ioctl_stat_reqs&) = 0;
  virtual Status GetProfileMeta(const Client&, trinity_ioctl_profile_meta&) = 0;
  virtual Result<Payload> GetProfileBuff(const Client&, const trinity_ioctl_profile_buff&) = 0;

  // Null unloads the firmware.
  virtual Status SetIdu(const Client&, const trinity_ioctl_idu*) = 0;
  virtual Result<Payload> FpgaMemcpy(const Client&, const trinity_ioctl_fpga_memcpy&) = 0;

  virtual trinity_emul_identity GetIdentity() = 0;
  virtual Status ImportBuffer(const Client&, int32_t& fd) = 0;
  virtual Status GetProfilePath(const Client&, trinity_emul_profile_path&) = 0;
  virtual Status Control(const Client&, uint32_t& control) = 0;
  virtual trinity_emul_status GetStatus() = 0;
  virtual Status GetActivity(const Client&, trinity_emul_activity&) = 0;
  virtual Status GetSetting(const Client&, trinity_emul_setting&) = 0;
};

// Releases the file when it goes. An ioctl in progress shares it, as it would in the kernel.
class OpenFile {
 public:
  OpenFile(Device& device, const Identity& opener) : device_(device), id_(device.Open(opener)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { device_.Release(id_); }

  Device& device() const { return device_; }
  FileId id() const { return id_; }

  void AfterRelease(std::function<void()> action) { after_release_ = Cleanup(std::move(action)); }

 private:
  Device& device_;
  FileId id_;
  Cleanup after_release_;
};

}  // namespace trinity
