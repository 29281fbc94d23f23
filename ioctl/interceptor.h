#pragma once

#include <memory>

#include "base/result.h"

namespace trinity {

class DispatchedCall;

// Is called before and after a device serves each ioctl, and may watch, delay or fail it.
class Interceptor {
 public:
  virtual ~Interceptor() = default;

  // Is told of every call, even one that is refused for its argument.
  virtual void OnArrival(DispatchedCall& /*call*/) {}

  // A call that is about to be served. True takes it over: the interceptor must then, now or later,
  // either Finish it or let it Proceed.
  virtual bool Intercept(const std::shared_ptr<DispatchedCall>& /*call*/) { return false; }

  // Just before the caller gets its answer.
  virtual void OnAnswer(DispatchedCall& /*call*/, const Status& /*answer*/) {}

  // HWMEM_ALLOC has two more steps after OnAnswer, making the buffer and handing it over. Either
  // can fail.
  virtual void OnBufferMade(DispatchedCall& /*call*/, int /*memfd*/) {}
  virtual void OnBufferGiven(DispatchedCall& /*call*/, const Result<int>& /*fd*/) {}
};

}  // namespace trinity
