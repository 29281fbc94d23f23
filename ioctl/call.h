// What a transport offers: one ioctl in progress, the thread that is blocked in it, and the ways
// to answer it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "base/unique_fd.h"
#include "ioctl/ioctls.h"

namespace trinity {

struct Identity {
  pid_t pid = 0;     // the process, as we see it
  pid_t app_id = 0;  // the process, as it sees itself
  uid_t uid = 0;
  std::string name;  // of the calling thread
  pid_t tid = 0;     // that thread, as we see it

  bool MaySee(uid_t owner) const { return uid == 0 || uid == owner; }
  // Root, or the user who runs the device.
  bool IsAdministrator() const { return uid == 0 || uid == geteuid(); }
};

// Bytes for the caller's memory, with whatever keeps them alive until they are there.
struct Output {
  uint64_t address;
  ByteView bytes;
  std::shared_ptr<const void> keeper;
  // Where the same bytes lie in a memfd, if they do. That spares a copy on the way to a process.
  int memfd = -1;
  uint64_t memfd_offset = 0;
};

// Turns an empty memfd into one of the device's buffers.
using BufferMaker = std::function<Status(int memfd)>;

// A call is answered exactly once, by Refuse, Succeed or GiveBuffer. No member blocks. After the
// answer, `done` runs on the event loop with what the caller got. It must keep the Call alive.
class Call {
 public:
  enum class State { kWaiting, kSignalled, kGone };
  static constexpr std::chrono::milliseconds kCheckPeriod{100};

  using Done = std::function<void(const Result<int>&)>;

  virtual ~Call() = default;

  virtual Result<Identity> Identify() = 0;

  // Our own copy of a descriptor that the call names. EBADF if that is not open, and EINVAL unless
  // it is a memfd that the caller may read and write, or a dma-buf.
  virtual Result<UniqueFd> TakeMemory(int fd) = 0;

  // Whether the caller's descriptor is the very open that `ours` is. False if that is not quick to
  // tell.
  virtual bool IsSameOpen(int /*fd*/, int /*ours*/) { return false; }

  // No transport reports every signal or death of a caller, so code that keeps a call waiting must
  // check this every kCheckPeriod.
  virtual State CheckState() = 0;

  // Whether the caller learns the reason for a refusal, and not only its errno.
  virtual bool PassesReasonsOn() const { return false; }

  virtual void Refuse(const Error& error) = 0;

  // Returns 0, or fails with `fault_code` if an output cannot be written.
  virtual void Succeed(std::vector<Output> outputs, int fault_code, Done done) = 0;

  // Returns a new close-on-exec descriptor.
  virtual void GiveBuffer(BufferMaker make, Done done) = 0;
};

}  // namespace trinity
