#pragma once

#include <chrono>
#include <memory>

#include "ioctl/device.h"

namespace trinity {

class DispatchedCall;

// A row of the dispatch table.
struct Handler {
  uint32_t command;
  void (*serve)(const std::shared_ptr<DispatchedCall>&);
  std::string (*describe)(ByteView argument);
};

// A call on its way through the interceptors to its handler, its answer and its line in the log.
class DispatchedCall : public std::enable_shared_from_this<DispatchedCall> {
 public:
  DispatchedCall(const Ioctl& ioctl, const Handler& handler, std::shared_ptr<OpenFile> file,
                 std::shared_ptr<Call> call, uint64_t address, size_t bytes_out);

  void Begin(Result<Bytes> argument);

  // On to the next interceptor, or to the handler.
  void Proceed();

  Device& device() const { return device_; }
  const Ioctl& ioctl() const { return ioctl_; }
  Call& call() const { return *call_; }
  uint64_t address() const { return address_; }
  // Notes the time and the caller, who may be gone by the answer. Other calls are spared both.
  void PrepareForTrace();
  std::chrono::steady_clock::time_point arrival() const { return arrival_; }
  Result<Caller> IdentifyCaller() const;
  std::string DescribeArgument() const;

  // Null only for a command with kMayBeNull.
  template <Plain T>
  T* argument() {
    return argument_.empty() ? nullptr : reinterpret_cast<T*>(argument_.data());
  }

  void set_fault(RunFault fault) { fault_ = fault; }

  // Exactly one of these ends the call.
  void Finish(const Status& status);
  void FinishWithPayload(Result<Payload> payload);
  void FinishWithBuffer(Result<BufferMaker> maker);

 private:
  void AnnounceAnswer(const Status& answer);
  void Refuse(const Error& error);
  void Log(const Result<int>& result) const;

  const Ioctl ioctl_;
  const Handler& handler_;
  Device& device_;
  std::shared_ptr<OpenFile> file_;  // null while a buffer is being given
  const std::shared_ptr<Call> call_;
  const uint64_t address_;
  const size_t bytes_out_;  // fewer than the argument has, if that was widened
  std::chrono::steady_clock::time_point arrival_;
  Bytes argument_;
  size_t next_interceptor_ = 0;
  RunFault fault_ = RunFault::kNone;
};

}  // namespace trinity
