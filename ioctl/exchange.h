#pragma once

#include <chrono>
#include <memory>

#include "ioctl/dispatch.h"

namespace trinity {

// One ioctl from its arrival to its answer and its line in the log.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(const Ioctl& ioctl, std::shared_ptr<OpenFile> file, std::shared_ptr<Call> call,
           uint64_t address);

  void Begin(Result<Bytes> argument);

  Device& device() const { return device_; }
  uint32_t command() const { return ioctl_.command; }
  uint64_t address() const { return address_; }
  Result<Client> IdentifyClient() const;

  // Null only for a row with kMayBeNull.
  template <Plain T>
  T* argument() {
    return argument_.empty() ? nullptr : reinterpret_cast<T*>(argument_.data());
  }

  // Exactly one of these ends the exchange.
  void Finish(const Status& status);
  void FinishWithPayload(Result<Payload> payload);
  void FinishWithBuffer(Result<BufferMaker> maker, uint64_t zero_address);

 private:
  void Serve();
  void Refuse(const Error& error);
  void Log(const Result<int>& result) const;
  void Trace(const Error* error) const;

  const Ioctl ioctl_;
  Device& device_;
  std::shared_ptr<OpenFile> file_;  // null while a buffer is being given
  const std::shared_ptr<Call> call_;
  const uint64_t address_;
  std::chrono::steady_clock::time_point start_;  // read only while ioctls are traced
  Bytes argument_;
  RunFault fault_ = RunFault::kNone;
};

}  // namespace trinity
