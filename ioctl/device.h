// The per-device vtable: one member for each ioctl. docs/ioctls.md gives their errors.
//
// Members see typed values, never a transport. They run on the event loop and do not block.
#pragma once

#include <misc/trinity_emul.h>

#include "base/cleanup.h"
#include "ioctl/call.h"
#include "ioctl/faults.h"
#include "ioctl/instruments.h"
#include "ioctl/interceptor.h"

namespace trinity {

// One open of a node, which dup and fork share.
enum class FileId : uint64_t {};

// Who makes a call, and through which file.
struct Caller : Identity {
  FileId file;
  Call& call;  // valid until the ioctl is answered
  RunFault fault = RunFault::kNone;
};

// What a command sends to a pointer inside its argument.
struct Payload {
  ByteView bytes;
  std::shared_ptr<const void> keeper;
  int memfd = -1;  // as in Output
  uint64_t memfd_offset = 0;
  std::function<void()> on_delivery;
};

class Device {
 public:
  // A member that takes a Completion either returns an error, or calls it exactly once, now or
  // later.
  using Completion = std::function<void(const Status&)>;
  using Allocated = std::function<void(Result<BufferMaker>)>;

  virtual ~Device() = default;

  virtual uint32_t index() const = 0;
  virtual FileId Open(const Identity& opener) = 0;
  virtual void Release(FileId file) = 0;
  virtual Instruments& instruments() = 0;
  virtual Faults& faults() = 0;
  virtual std::span<Interceptor* const> interceptors() = 0;

  // Whether the driver has the command, and any firmware that it needs. The driver checks that
  // before it looks at the argument.
  virtual Status CheckCommand(const Ioctl& ioctl) = 0;

  virtual uint32_t GetVersion() = 0;
  virtual uint32_t GetApiLevel() = 0;
  virtual int32_t GetState() = 0;
  virtual uint32_t GetTops() = 0;
  virtual uint32_t GetDspm() = 0;
  virtual int32_t GetNextRequest() = 0;

  // Sets the memory aside; the transport then supplies the memfd.
  virtual Status AllocateBuffer(const Caller&, const trinity_ioctl_hwmem&, Allocated) = 0;
  virtual Status DeallocateBuffer(const Caller&, trinity_ioctl_hwmem&) = 0;
  virtual Status RegisterModel(const Caller&, trinity_ioctl_model&) = 0;
  virtual Status DeregisterModel(const Caller&, uint64_t& id) = 0;

  virtual Status RunInput(const Caller&, const trinity_ioctl_input&, Completion) = 0;
  virtual Status StopRequests(const Caller&, Completion) = 0;
  virtual Status StopRequest(const Caller&, int32_t& req_id, Completion) = 0;

  virtual Status StatCurrentApp(const Caller&, trinity_ioctl_stat_app&) = 0;
  virtual Status StatApps(const Caller&, trinity_ioctl_stat_apps&) = 0;
  virtual Status StatRequests(const Caller&, trinity_ioctl_stat_reqs&) = 0;
  virtual Status GetProfileMeta(const Caller&, trinity_ioctl_profile_meta&) = 0;
  virtual Result<Payload> GetProfileBuff(const Caller&, const trinity_ioctl_profile_buff&) = 0;

  // Null unloads the firmware.
  virtual Status SetIdu(const Caller&, const trinity_ioctl_idu*, Completion) = 0;
  virtual Result<Payload> FpgaMemcpy(const Caller&, const trinity_ioctl_fpga_memcpy&) = 0;

  virtual trinity_emul_identity GetIdentity() = 0;
  virtual Status ImportBuffer(const Caller&, int32_t& fd, Completion) = 0;
  virtual Status GetProfilePath(const Caller&, trinity_emul_profile_path&, Completion) = 0;
  virtual Status Control(const Caller&, uint32_t& control, Completion) = 0;
  virtual trinity_emul_status GetStatus() = 0;
  virtual Status GetActivity(const Caller&, trinity_emul_activity&) = 0;
  virtual Status GetSetting(const Caller&, trinity_emul_setting&) = 0;
  virtual trinity_emul_manner GetManner() = 0;
  virtual Status TakeNote(const Caller&, trinity_emul_note&) = 0;
  virtual Status SetExactEndings(const Caller&, uint32_t& on) = 0;
  virtual Status CancelRequest(const Caller&, int32_t& req_id, Completion) = 0;
};

// Its destructor releases the file. An ioctl in progress holds a reference to it, as in the kernel.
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
