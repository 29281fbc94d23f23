#pragma once

#include <optional>

#include "base/side_threads.h"
#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// An ioctl on one of our open files. If its thread is not there to take the answer, the answer is
// kept for Resume.
class TrappedIoctl final : public Call, public std::enable_shared_from_this<TrappedIoctl> {
 public:
  TrappedIoctl(Trap trap, SideThreads& threads) : trap_(std::move(trap)), threads_(threads) {}

  Result<Identity> Identify() override { return trap_.thread().Identify(); }
  Result<UniqueFd> TakeMemory(int fd) override;
  bool IsSameOpen(int fd, int ours) override { return trap_.thread().IsSameOpen(fd, ours); }
  State CheckState() override;

  void Refuse(const Error& error) override;
  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override;
  void GiveBuffer(BufferMaker make, Done done) override;

  Trap& trap() { return trap_; }
  bool delivered() const { return delivered_; }

  // Whether the answer, which is not delivered, puts these bytes in the argument's place.
  bool Writes(ByteView argument) const;

  // A signal took the thread away, and it has come back with the same call.
  void Resume(Trap trap);

  // The thread has made another call instead, so it will not repeat this one.
  void Abandon() { abandoned_ = true; }

 private:
  struct Answer {
    int error = 0;
    std::vector<Output> outputs;
    int fault_code = 0;
    UniqueFd buffer;
  };

  void Finish(Answer answer, const Done& done);
  void Deliver(const Done& done);
  void Conclude(const Result<int>& result, const Done& done);

  Trap trap_;
  SideThreads& threads_;
  bool writing_ = false;
  std::optional<Answer> answer_;
  bool delivered_ = false;
  bool resumed_ = false;
  bool abandoned_ = false;
};

}  // namespace trinity::launcher
