// What a transport offers the device: the thread that is blocked in an ioctl, and ways to answer
// it.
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

namespace trinity {

struct Identity {
  pid_t pid = 0;     // the process, as we see it
  pid_t app_id = 0;  // the process, as it sees itself
  uid_t uid = 0;
  std::string name;  // of the calling thread
  pid_t tid = 0;     // that thread, as we see it

  bool MaySee(uid_t owner) const { return uid == 0 || uid == owner; }
};

class Caller {
 public:
  enum class State { kWaiting, kSignalled, kGone };
  static constexpr std::chrono::milliseconds kCheckPeriod{100};

  virtual ~Caller() = default;

  virtual Result<Identity> Identify() = 0;

  // Our own copy of one of the caller's descriptors. EBADF if that is not open, and EINVAL unless
  // it is shared memory that the caller may read and write.
  virtual Result<UniqueFd> TakeMemfd(int fd) = 0;

  // Neither transport announces every signal or death, so whoever keeps a caller waiting asks.
  virtual State CheckState() = 0;
};

// A range of the caller's address space.
struct UserRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

// Bytes for the caller's memory, with whatever keeps them alive until they are there.
struct Output {
  uint64_t address;
  ByteView bytes;
  std::shared_ptr<const void> keeper;
};

// Turns an empty memfd into one of the device's buffers.
using BufferMaker = std::function<Status(int memfd)>;

// One ioctl in progress. It is answered exactly once, by one of the three members, none of which
// blocks. `done` is then told on the event loop what the caller got, and keeps the Call alive.
class Call : public Caller {
 public:
  using Done = std::function<void(const Result<int>&)>;

  // Whether the caller learns the reason for a refusal, and not only its errno.
  virtual bool PassesReasonsOn() const { return false; }

  virtual void Refuse(const Error& error) = 0;

  // Returns 0, or fails with `fault_code` if an output cannot be written.
  virtual void Succeed(std::vector<Output> outputs, int fault_code, Done done) = 0;

  // Returns a new close-on-exec descriptor. The caller's byte at `zero_address` is 0.
  virtual void GiveBuffer(BufferMaker make, uint64_t zero_address, Done done) = 0;
};

}  // namespace trinity
