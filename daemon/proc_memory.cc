#include "daemon/proc_memory.h"

#include <fcntl.h>

#include <fstream>
#include <limits>

#include "base/unique_fd.h"

namespace trinity {
namespace {

Failure BadAddress(uint64_t address) {
  errno = EFAULT;
  return FailErrno("cannot reach the caller's memory at {:#x}", address);
}

// The file `mem` is made for debuggers, and ignores the pages' protection. So we check that.
Status CheckProtection(pid_t tid, uint64_t address, uint64_t size, char permission) {
  std::ifstream maps(fmt::format("/proc/{}/maps", tid));
  if (!maps) return FailErrno("cannot read the map of the caller's memory");
  uint64_t start = 0;
  uint64_t end = 0;
  char dash = 0;
  for (std::string permissions; maps >> std::hex >> start >> dash >> end >> permissions;) {
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    if (end <= address) continue;
    if (start > address || permissions.find(permission) == std::string::npos) break;
    if (size <= end - address) return {};
    size -= end - address;
    address = end;
  }
  return BadAddress(address);
}

template <class Byte, class Transfer>
Status TransferThroughProc(pid_t tid, uint64_t address, std::span<Byte> bytes, Transfer transfer) {
  constexpr bool kWrites = std::is_const_v<Byte>;
  const std::string path = fmt::format("/proc/{}/mem", tid);
  const UniqueFd memory(open(path.c_str(), (kWrites ? O_WRONLY : O_RDONLY) | O_CLOEXEC));
  if (!memory) {
    if (errno == EACCES) errno = EPERM;  // to the driver's callers, EACCES means a bad pointer
    return FailErrno("cannot reach the caller's memory");
  }
  TRY(CheckProtection(tid, address, bytes.size(), kWrites ? 'w' : 'r'));
  while (!bytes.empty()) {
    const ssize_t count =
        transfer(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address));
    if (count <= 0) return BadAddress(address);
    bytes = bytes.subspan(count);
    address += count;
  }
  return {};
}

}  // namespace

Status ReadThroughProc(pid_t tid, uint64_t address, MutableByteView bytes) {
  return TransferThroughProc(tid, address, bytes, pread);
}

Status WriteThroughProc(pid_t tid, uint64_t address, ByteView bytes) {
  return TransferThroughProc(tid, address, bytes, pwrite);
}

}  // namespace trinity
