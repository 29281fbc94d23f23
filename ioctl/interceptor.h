#pragma once

#include <memory>

#include "base/result.h"

namespace trinity {

class DispatchedCall;

// Stands around the dispatch of a device's ioctls, to watch them or to change their course.
class Interceptor {
 public:
  virtual ~Interceptor() = default;

  // Every call, even one that is refused for its argument.
  virtual void OnArrival(DispatchedCall& /*call*/) {}

  // A call that is about to be served. True takes it over: the interceptor must then, now or later,
  // either Finish it or let it Proceed.
  virtual bool Intercept(const std::shared_ptr<DispatchedCall>& /*call*/) { return false; }

  // Just before the caller gets its answer.
  virtual void OnAnswer(DispatchedCall& /*call*/, const Status& /*answer*/) {}

  // After that, HWMEM_ALLOC still makes its buffer and hands it over, and either can fail.
  virtual void OnBufferMade(DispatchedCall& /*call*/, int /*memfd*/) {}
  virtual void OnBufferGiven(DispatchedCall& /*call*/, const Result<int>& /*fd*/) {}
};

}  // namespace trinity
