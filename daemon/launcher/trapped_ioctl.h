#pragma once

#include <optional>

#include "daemon/launcher/listener.h"

namespace trinity::launcher {

// An ioctl on one of our open files. If its thread is not there to take the answer, the answer is
// kept for Resume.
class TrappedIoctl final : public Call {
 public:
  explicit TrappedIoctl(Trap trap) : trap_(std::move(trap)) {}

  Result<Identity> Identify() override { return trap_.thread().Identify(); }
  Result<UniqueFd> TakeMemfd(int fd) override;
  State CheckState() override;

  void Refuse(const Error& error) override;
  void Succeed(std::vector<Output> outputs, int fault_code, Done done) override;
  void GiveBuffer(BufferMaker make, uint64_t zero_address, Done done) override;

  Trap& trap() { return trap_; }
  bool delivered() const { return delivered_; }

  // Whether the answer, which is not delivered, puts these bytes in the argument's place.
  bool Writes(ByteView argument) const;

  // A signal took the thread away, and it has come back with the same call.
  void Resume(Trap trap);

  // It will not come back.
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
  Result<int> HandOver();

  Trap trap_;
  std::optional<Answer> answer_;
  bool delivered_ = false;
  bool resumed_ = false;
  bool abandoned_ = false;
};

}  // namespace trinity::launcher
