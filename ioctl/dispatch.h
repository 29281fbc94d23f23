// The dispatch table, which both transports use. A transport looks up the command's row, fetches
// the argument as the row says, and passes it to Dispatch.
#pragma once

#include <string_view>

#include "ioctl/device.h"

namespace trinity {

class Exchange;

struct Ioctl {
  enum Flags : uint32_t {
    kReads = 1,          // the argument is copied in
    kWrites = 2,         // and, on success, out
    kMayBeNull = 4,      // a null pointer is an empty argument
    kNeedsFirmware = 8,  // checked before anything else
    kFaultIsEacces = 16  // a bad pointer gives EACCES, not EFAULT
  };

  uint32_t command;
  std::string_view name;
  uint32_t flags;
  void (*serve)(const std::shared_ptr<Exchange>&);
  std::string (*describe)(ByteView argument);
  UserRange (*payload_range)(ByteView argument) = nullptr;

  // How many bytes of the argument at `address` go each way.
  size_t BytesIn(uint64_t address) const { return (flags & kReads) != 0 ? Size(address) : 0; }
  size_t BytesOut(uint64_t address) const { return (flags & kWrites) != 0 ? Size(address) : 0; }
  size_t Size(uint64_t address) const {
    return address == 0 && (flags & kMayBeNull) != 0 ? 0 : _IOC_SIZE(command);
  }

  int FaultCode() const { return (flags & kFaultIsEacces) != 0 ? EACCES : EFAULT; }
};

// An unknown command gets a row that copies nothing and fails with ENOTTY.
Ioctl FindIoctl(uint32_t command);

// The rows of the driver's own commands.
std::span<const Ioctl> DriverIoctls();

// Serves, answers and logs one ioctl. `argument` has BytesIn bytes, or says why they could not be
// read: EFAULT for a bad pointer.
void Dispatch(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
              uint64_t address, Result<Bytes> argument);

}  // namespace trinity
